import { element } from "./dom.ts";
import type { Play } from "./motion.ts";

let fading: ReturnType<typeof setTimeout> | undefined;

/** Shows a line above the arena: for so long, or until the next one. */
export function announce(tone: "good" | "warn" | "bad", text: string, forMs?: number): void {
  const banner = element("banner");
  banner.textContent = text;
  banner.dataset.tone = tone;
  clearTimeout(fading);
  if (forMs) fading = setTimeout(() => (banner.dataset.tone = "none"), forMs);
}

export function announceRecoveries(session: Play): void {
  let lastUpdate = performance.now();
  session.on("updated", () => (lastUpdate = performance.now()));
  session.on("joined", () => announce("good", "Bots fly the other ships until players join", 2500));
  session.on("recovering", () => {
    document.body.dataset.recovering = "true";
    announce("warn", "Recovering the match");
  });
  session.on("resumed", ({ cause }) => {
    document.body.dataset.recovering = "false";
    const what = cause === "failover" ? "Host lost. Another resumed the match" : `Resumed after a ${cause}`;
    announce("good", `${what} in ${Math.round(performance.now() - lastUpdate)} ms`, 6000);
  });
  session.on("ended", ({ error }) => announce("bad", `Game over: ${error.message}. Reload to play again.`));
}
