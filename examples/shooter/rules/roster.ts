// Who flies which ship. A player takes over a bot's slot, and hands it back on leaving.
import type { Room } from "@roomd/game";
import { arenaSize, viewRadius } from "../common/arena.ts";
import { teamOf } from "../common/step.ts";
import { beacons, minds, pilots, ships } from "./kinds.ts";
import { centre, openPlace } from "./places.ts";

export const slots = 48;
const shieldTicks = 75;
const callSigns = ["Ion", "Flux", "Nova", "Volt", "Echo", "Onyx", "Zinc", "Halo", "Rift", "Apex", "Dusk", "Gale"];

export function slotOf(room: Room, actor: string): number | undefined {
  for (const [, pilot] of pilots.all(room)) if (pilot.actor === actor) return pilot.slot;
  return undefined;
}

/** Gives a slot a new pilot with no score: a bot, unless an actor is named. */
export function assign(room: Room, slot: number, actor = "", name = `${callSigns[slot % callSigns.length]}-${slot}`) {
  pilots.remove(room, `pilot/${slot}`);
  pilots.spawn(room, `pilot/${slot}`, { slot, actor, name });
  minds.remove(room, `mind/${slot}`);
  if (actor === "") minds.spawn(room, `mind/${slot}`, {}, { audience: [] });
  launch(room, slot);
}

export function seat(room: Room, actor: string, name: string): void {
  let slot = 0;
  while (pilots.get(room, `pilot/${slot}`)?.actor) slot++;
  assign(room, slot, actor, name);
  room.look(actor, { from: `ship/${slot}`, radius: viewRadius });
  room.setGroups(actor, [teamOf(slot)]);
}

/** Puts a new ship on its team's side. Removing and spawning an id is a teleport: nobody sees it slide there. */
export function launch(room: Room, slot: number): void {
  const owner = pilots.get(room, `pilot/${slot}`)?.actor ?? "";
  const home = { x: arenaSize * (teamOf(slot) === "blue" ? 0.35 : 0.65), y: centre.y };
  // Players start near the fighting.
  const place = openPlace(room, home, owner ? 400 : 1700);
  room.cancelTimer(String(slot));
  ships.remove(room, `ship/${slot}`);
  ships.spawn(room, `ship/${slot}`, { ...place, owner, slot, shieldUntil: room.tick + shieldTicks });
}

export function updateBeacons(room: Room): void {
  for (const [, { slot, x, y }] of ships.all(room)) {
    const id = `beacon/${slot}`;
    const beacon = beacons.get(room, id) ?? beacons.spawn(room, id, {}, { audience: { groups: [teamOf(slot)] } });
    Object.assign(beacon, { x, y });
  }
}
