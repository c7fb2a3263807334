import type { Room } from "@roomd/game";
import { arenaSize, distance } from "../common/arena.ts";
import { fullEnergy, fullHull } from "../common/step.ts";
import { cells, ships } from "./kinds.ts";
import { openPlace } from "./places.ts";

/** Each cell has its own square of a grid, so that busy places do not run dry. */
const side = 24;
export const cellCount = side * side;
const reach = 44;

/** Puts a cell back if it was taken. One in five repairs the hull, and the rest give energy. */
export function growCell(room: Room, n: number): void {
  if (cells.get(room, `cell/${n}`)) return;
  const size = arenaSize / side;
  const home = { x: size * ((n % side) + 0.5), y: size * (Math.floor(n / side) + 0.5) };
  cells.spawn(room, `cell/${n}`, { ...openPlace(room, home, size / 2), repairs: room.randomInt(5) === 0 });
}

export function collectCells(room: Room): void {
  const living = Array.from(ships.all(room), ([, ship]) => ship).filter((ship) => ship.hull > 0);
  for (const [id, cell] of cells.all(room)) {
    const ship = living.find((ship) => distance(ship, cell) < reach);
    if (!ship) continue;
    if (cell.repairs) ship.hull = Math.min(fullHull, ship.hull + 40);
    else ship.energy = Math.min(fullEnergy, ship.energy + 25);
    cells.remove(room, id);
  }
}
