import type { Room } from "@roomd/game";
import { arenaSize, clamp, distance, nearestPoint, type Point, wallsBetween } from "../common/arena.ts";
import { shipRadius } from "../common/step.ts";

export const centre: Point = { x: arenaSize / 2, y: arenaSize / 2 };

/** Picks a point that is clear of walls, up to `spread` from another on each axis. */
export function openPlace(room: Room, around = centre, spread = arenaSize / 2): Point {
  const near = (n: number) => Math.round(clamp(n + spread * (2 * room.random() - 1), 40, arenaSize - 40));
  for (;;) {
    const place = { x: near(around.x), y: near(around.y) };
    if (wallsBetween(place, place).every((wall) => distance(place, nearestPoint(wall, place)) > shipRadius))
      return place;
  }
}
