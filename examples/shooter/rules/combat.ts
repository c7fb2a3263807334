import type { Room } from "@roomd/game";
import { type Move, type Ship, step, teamOf } from "../common/step.ts";
import { trace } from "../common/trace.ts";
import { match, pilots, ships, shots } from "./kinds.ts";

export const damage = 20;
export const respawnMs = 2000;
const shotTicks = 6;

/** Steps a ship. If it fires, the shot is judged against the ships that `targets` gives. */
export function fly(room: Room, ship: Ship, move: Move, targets: () => Iterable<[string, Ship]>): void {
  const before = ship.shots;
  step(ship, move, room.tickInterval);
  if (ship.shots === before) return;

  const candidates = Array.from(targets(), ([, target]) => target);
  const { end, victim } = trace(ship, ship.angle, candidates);
  const fields = { ...end, by: ship.slot, victim: victim?.slot ?? -1, tick: room.tick };
  const shot = shots.spawn(room, `shot/${ship.slot}/${room.tick}`, fields);
  // The victim may be a copy from the past. The ship of the present takes the damage.
  const struck = victim && ships.get(room, `ship/${victim.slot}`);
  if (!struck || struck.hull <= 0 || room.tick < struck.shieldUntil) return;
  struck.hull = Math.max(0, struck.hull - damage);
  shot.harmed = true;
  shot.fatal = struck.hull === 0;
  if (shot.fatal) score(room, ship.slot, struck.slot);
}

function score(room: Room, winner: number, loser: number): void {
  const [won, lost] = [pilots.get(room, `pilot/${winner}`), pilots.get(room, `pilot/${loser}`)];
  const totals = match.get(room, "match");
  if (won) won.kills++;
  if (lost) lost.deaths++;
  if (totals) totals[teamOf(winner)]++;
  room.setTimer(String(loser), respawnMs);
}

export function fadeShots(room: Room): void {
  for (const [id, shot] of shots.all(room)) if (room.tick >= shot.tick + shotTicks) shots.remove(room, id);
}
