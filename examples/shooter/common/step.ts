// One step of a ship. The room runs it for players and bots, and the page runs it to predict its own ship.
import { arenaSize, clamp, length, nearestPoint, wallsBetween } from "./arena.ts";

export const shipRadius = 22;
export const fullHull = 100;
export const fullEnergy = 100;
export const shotEnergy = 6;
export const reloadSteps = 5;
/** In units a second. */
export const topSpeed = 320;
/** The share of the wanted change in speed that a ship makes in a second. */
const grip = 9;
const energyPerSecond = 15;

export const newShip = {
  owner: "",
  slot: 0,
  x: 0,
  y: 0,
  angle: 0,
  hull: fullHull,
  /** The tick from which it can be hit. */
  shieldUntil: 0,
  vx: 0,
  vy: 0,
  energy: fullEnergy,
  reload: 0,
  /** Counts its shots, so that the page can show each once however often a step is replayed. */
  shots: 0,
};

export type Ship = typeof newShip;

export interface Move {
  dx: number;
  dy: number;
  /** The point under the crosshair. */
  aimX: number;
  aimY: number;
  fire: boolean;
}

/** Slots alternate between the two teams. */
export const teamOf = (slot: number) => (slot % 2 === 0 ? "blue" : "red");
export type Team = ReturnType<typeof teamOf>;

/** Changes only the ship, and reads only its arguments and the map. */
export function step(ship: Ship, move: Move, stepMs: number): void {
  if (ship.hull <= 0) return;
  const seconds = stepMs / 1000;
  const speed = topSpeed / Math.max(1, length(move.dx, move.dy));
  ship.vx = approach(ship.vx, move.dx * speed, grip * seconds);
  ship.vy = approach(ship.vy, move.dy * speed, grip * seconds);
  ship.x = clamp(ship.x + ship.vx * seconds, shipRadius, arenaSize - shipRadius);
  ship.y = clamp(ship.y + ship.vy * seconds, shipRadius, arenaSize - shipRadius);
  slideAlongWalls(ship);
  // Rounding hides the last bit of Math.atan2, which may differ between browsers.
  ship.angle = Math.round(1000 * Math.atan2(move.aimY - ship.y, move.aimX - ship.x)) / 1000 || 0;

  ship.energy = Math.min(fullEnergy, ship.energy + energyPerSecond * seconds);
  ship.reload = Math.max(0, ship.reload - 1);
  if (move.fire && ship.reload === 0 && ship.energy >= shotEnergy) {
    ship.energy -= shotEnergy;
    ship.reload = reloadSteps;
    ship.shieldUntil = 0;
    ship.shots++;
  }
}

/** It ends at the goal exactly, so that a ship at rest costs no bytes. */
function approach(now: number, goal: number, share: number): number {
  return Math.abs(goal - now) < 1 ? goal : now + (goal - now) * share;
}

function slideAlongWalls(ship: Ship): void {
  for (const wall of wallsBetween(ship, ship)) {
    const near = nearestPoint(wall, ship);
    const gap = length(ship.x - near.x, ship.y - near.y);
    if (gap === 0 || gap >= shipRadius) continue;
    ship.x = near.x + ((ship.x - near.x) / gap) * shipRadius;
    ship.y = near.y + ((ship.y - near.y) / gap) * shipRadius;
  }
}
