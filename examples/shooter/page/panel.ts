// The switches, and the figures that they change.
import { element, write } from "./dom.ts";
import type { Feedback } from "./feedback.ts";
import { link } from "./link.ts";
import type { Motion, Play } from "./motion.ts";

export const switches = {
  latency: element<HTMLInputElement>("latency"),
  prediction: element<HTMLInputElement>("prediction"),
  interpolation: element<HTMLInputElement>("interpolation"),
  compensation: element<HTMLInputElement>("compensation"),
};

addEventListener("keydown", ({ code, repeat, ctrlKey, metaKey }) => {
  const shortcut = { Digit1: switches.prediction, Digit2: switches.interpolation, Digit3: switches.compensation }[code];
  if (!repeat && !ctrlKey && !metaKey) shortcut?.click();
});
// After a click, Space and the arrows are the ship's again.
element("panel").addEventListener("click", ({ detail, target }) => detail > 0 && (target as HTMLElement).blur());

/** Samples of the last two seconds. */
const received: { at: number; bytes: number }[] = [];

function kilobytesPerSecond(): number {
  const now = { at: performance.now(), bytes: link.bytesReceived };
  received.push(now);
  const then = (received.length > 10 ? received.shift() : received[0]) ?? now;
  return (now.bytes - then.bytes) / Math.max(1, now.at - then.at);
}

export function showFigures(session: Play, { prediction, interpolation }: Motion, { fired, hits }: Feedback): void {
  const { entities } = session.view;
  const match = entities.get("match");
  write("latency-ms", `${switches.latency.value} ms`);
  write("round-trip", `${Math.round(session.rttMs)} ms`);
  write("delay", interpolation ? `${Math.round(interpolation.delayMs)} ms` : "off");
  write("in-view", `${entities.size} of ${match?.kind === "match" ? match.fields.entities : "?"}`);
  write("received", `${kilobytesPerSecond().toFixed(1)} KB/s`);
  write("corrections", switches.prediction.checked ? prediction.corrections : "off");
  write("hits", `${hits} of ${fired}`);
}
