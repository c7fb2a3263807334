// Where a shot ends. The room uses it to judge hits, and the page to draw its own shots at once.
import { ahead, type Point, wallsBetween } from "./arena.ts";
import { type Ship, shipRadius, teamOf } from "./step.ts";

export const shotRange = 620;

type Body = Pick<Ship, "slot" | "x" | "y">;

/** Returns how far a ray goes before it meets a wall, up to the range. */
export function clearance(from: Point, angle: number, range: number): number {
  const [dx, dy] = [Math.cos(angle), Math.sin(angle)];
  let reach = range;
  for (const wall of wallsBetween(from, ahead(from, angle, range))) {
    const [x1, x2] = [(wall.left - from.x) / dx, (wall.right - from.x) / dx];
    const [y1, y2] = [(wall.top - from.y) / dy, (wall.bottom - from.y) / dy];
    const enters = Math.max(Math.min(x1, x2), Math.min(y1, y2));
    const leaves = Math.min(Math.max(x1, x2), Math.max(y1, y2));
    if (enters >= 0 && enters <= leaves) reach = Math.min(reach, enters);
  }
  return reach;
}

/** Follows a shot to the first wall or enemy. A wreck stops it too. */
export function trace<T extends Body>(from: Body, angle: number, ships: Iterable<T>): { end: Point; victim?: T } {
  const [dx, dy] = [Math.cos(angle), Math.sin(angle)];
  let reach = clearance(from, angle, shotRange);
  let victim: T | undefined;
  for (const ship of ships) {
    if (teamOf(ship.slot) === teamOf(from.slot)) continue;
    const along = (ship.x - from.x) * dx + (ship.y - from.y) * dy;
    const aside = (ship.x - from.x) * dy - (ship.y - from.y) * dx;
    if (along < 0 || Math.abs(aside) > shipRadius) continue;
    const enters = Math.max(0, along - Math.sqrt(shipRadius ** 2 - aside ** 2));
    if (enters < reach) [reach, victim] = [enters, ship];
  }
  return { end: ahead(from, angle, reach), victim };
}
