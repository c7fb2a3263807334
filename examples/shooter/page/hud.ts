import { type Ship, teamOf } from "../common/step.ts";
import { element, write } from "./dom.ts";
import type { Play } from "./motion.ts";

const leaders = 6;

export function showShip({ hull, energy }: Readonly<Ship>): void {
  element<HTMLProgressElement>("hull").value = hull;
  element<HTMLProgressElement>("energy").value = Math.round(energy);
}

/** Names come from other players, so they go in only as text. */
function text(tag: string, content: string | number): HTMLElement {
  return Object.assign(document.createElement(tag), { textContent: String(content) });
}

export function showScores({ view, actor }: Play): void {
  const pilots = [...view.entities.values()].flatMap((entity) => (entity.kind === "pilot" ? [entity.fields] : []));
  pilots.sort((a, b) => b.kills - a.kills || a.deaths - b.deaths || a.slot - b.slot);
  const rows = pilots.flatMap((pilot, place) => {
    if (place >= leaders && pilot.actor !== actor) return [];
    const row = document.createElement("li");
    row.className = `${teamOf(pilot.slot)} ${pilot.actor === actor ? "mine" : ""}`;
    row.append(text("span", place + 1), text("bdi", pilot.name), text("b", pilot.kills));
    return [row];
  });
  element("scores").replaceChildren(...rows);

  const match = view.entities.get("match");
  if (match?.kind !== "match") return;
  const { blue, red } = match.fields;
  write("blue", blue);
  write("red", red);
  element("lead").style.setProperty("--share", `${(100 * (blue + 1)) / (blue + red + 2)}%`);
}
