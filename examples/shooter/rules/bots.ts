// Bots fly by the same step as players. They turn and react slowly, so a moving player can outfly them.
import type { Room } from "@roomd/game";
import { ahead, bearing, clamp, distance, type Point } from "../common/arena.ts";
import { type Move, type Ship, teamOf } from "../common/step.ts";
import { clearance } from "../common/trace.ts";
import { fly } from "./combat.ts";
import { cells, minds, ships } from "./kinds.ts";
import { centre, openPlace } from "./places.ts";

type Mind = typeof minds.defaults;

const sight = 520;
const duelRange = 300;
const reactionTicks = 20;
const turnPerTick = 0.13;
const throttle = 0.7;

export function flyBots(room: Room): void {
  for (const [, ship] of ships.all(room)) {
    const mind = minds.get(room, `mind/${ship.slot}`);
    if (!mind || ship.hull <= 0) continue;
    if (room.tick >= mind.thinkAt) think(room, ship, mind);
    fly(room, ship, act(room, ship, mind), () => ships.all(room));
  }
}

/** Chooses a target and a goal, about twice a second. */
function think(room: Room, ship: Ship, mind: Mind): void {
  const isEnemy = (other: Ship) => other.hull > 0 && teamOf(other.slot) !== teamOf(ship.slot);
  const enemy = nearest(ship, ships.all(room), (other) => isEnemy(other) && canSee(ship, other));
  if (enemy && enemy.slot !== mind.target) mind.fireAt = room.tick + reactionTicks;
  mind.target = enemy?.slot ?? -1;
  if (room.randomInt(4) === 0) mind.orbit = -mind.orbit;

  const supply = needsSupplies(ship)
    ? nearest(ship, cells.all(room), (cell) => cell.repairs === ship.hull <= 40 && canSee(ship, cell))
    : undefined;
  const arrived = mind.thinkAt === 0 || distance(ship, { x: mind.goalX, y: mind.goalY }) < 150;
  const goal = supply ?? (arrived ? openPlace(room, centre, 2300) : undefined);
  if (goal) [mind.goalX, mind.goalY] = [goal.x, goal.y];
  mind.thinkAt = room.tick + 10 + room.randomInt(10);
}

function act(room: Room, ship: Ship, mind: Mind): Move {
  const target = ships.get(room, `ship/${mind.target}`);
  const fighting = target !== undefined && target.hull > 0 && canSee(ship, target);
  let heading = bearing(ship, { x: mind.goalX, y: mind.goalY });
  if (fighting && !needsSupplies(ship)) {
    // Circle the target, closing in from afar and backing off from near.
    const closing = clamp((distance(ship, target) - duelRange) / 150, -1, 1);
    heading = bearing(ship, target) + mind.orbit * (Math.PI / 2 - closing);
  }
  heading = aroundWalls(ship, heading, ship.slot % 4 < 2 ? 1 : -1);

  // It aims at where its target was a moment ago.
  const wanted = fighting ? bearing(ship, { x: target.x - target.vx / 12, y: target.y - target.vy / 12 }) : heading;
  const off = Math.atan2(Math.sin(wanted - ship.angle), Math.cos(wanted - ship.angle));
  const waver = fighting ? 0.14 * (room.random() - 0.5) : 0;
  const aim = ahead(ship, ship.angle + clamp(off, -turnPerTick, turnPerTick) + waver, 1000);
  const fire = fighting && room.tick >= mind.fireAt && Math.abs(off) < 0.3 && room.randomInt(6) === 0;
  return { dx: throttle * Math.cos(heading), dy: throttle * Math.sin(heading), aimX: aim.x, aimY: aim.y, fire };
}

function aroundWalls(ship: Ship, heading: number, side: number): number {
  const turns = [0, 0.5, 1, 1.5, 2, 2.5].map((turn) => heading + side * turn);
  return turns.find((angle) => clearance(ship, angle, 70) === 70) ?? heading + Math.PI;
}

const needsSupplies = (ship: Ship) => ship.hull <= 40 || ship.energy < 20;

function canSee(from: Point, to: Point): boolean {
  const gap = distance(from, to);
  return gap < sight && clearance(from, bearing(from, to), gap) === gap;
}

function nearest<T extends Point>(from: Point, all: Iterable<[string, T]>, fits: (one: T) => boolean): T | undefined {
  let best: T | undefined;
  for (const [, one] of all) if ((!best || distance(from, one) < distance(from, best)) && fits(one)) best = one;
  return best;
}
