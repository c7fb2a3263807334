import assert from "node:assert/strict";
import { test } from "node:test";
import { type Options, testRoom } from "@roomd/game/testing";
import { distance, type Point, viewRadius, wallsBetween } from "./common/arena.ts";
import { fullHull, reloadSteps, shipRadius, step, topSpeed } from "./common/step.ts";
import game from "./game.ts";
import { respawnMs } from "./rules/combat.ts";
import { minds, ships } from "./rules/kinds.ts";
import { slotOf } from "./rules/roster.ts";

const still = { dx: 0, dy: 0, aimX: 0, aimY: 0, fire: false, rewind: true };
const fireAt = ({ x, y }: Point) => ({ ...still, aimX: x, aimY: y, fire: true });

/** The game with no bots, where each player starts with no shield at the point that its payload gives. */
const staged: typeof game = {
  ...game,
  hooks() {
    const hooks = game.hooks();
    return {
      ...hooks,
      created(room, params) {
        hooks.created?.(room, params);
        for (const [id] of minds.all(room)) minds.remove(room, id);
        for (const [id] of ships.all(room)) ships.remove(room, id);
      },
      joined(room, join) {
        hooks.joined?.(room, join);
        Object.assign(ships.get(room, `ship/${slotOf(room, join.actor)}`) ?? {}, join.payload, { shieldUntil: 0 });
      },
    };
  },
};

/** Seats ann in slot 0 and ben in slot 1. By default they face each other at a crossing with no walls. */
function duel(annAt: Point = { x: 640, y: 640 }, benAt: Point = { x: 960, y: 640 }, options: Options = {}) {
  const room = testRoom(staged, options);
  const [ann, ben] = [room.join("ann", { payload: annAt }), room.join("ben", { payload: benAt })];
  const ship = (slot: number) => room.get("ship", `ship/${slot}`) ?? assert.fail(`slot ${slot} has no ship`);
  /** Has ann fire once, and returns the slot that she hit. */
  const shoot = (move: typeof still) => {
    ann.input("move", move);
    room.step();
    const shot = room.get("shot", `shot/0/${room.tick}`);
    for (let i = 1; i < reloadSteps; i++) ann.input("move", still);
    room.step(reloadSteps - 1);
    return shot?.victim;
  };
  return { room, ann, ben, ship, shoot };
}

const wall = wallsBetween({ x: 1500, y: 1500 }, { x: 2500, y: 2500 })[0] ?? assert.fail("the map has no walls");
const besideWall = (x: number) => ({ x, y: (wall.top + wall.bottom) / 2 });

test("the page's step predicts the room's exactly, up against a wall", () => {
  const { room, ann, ship } = duel(besideWall(wall.left - 50));
  const predicted = ship(0);
  for (let i = 0; i < 30; i++) {
    const move = { ...still, dx: 1, dy: i % 2 ? 0.1 : -0.1 };
    ann.input("move", move);
    room.step();
    step(predicted, move, 1000 / 30);
  }
  assert.deepEqual(ann.get("ship", "ship/0"), predicted);
  assert.equal(predicted.x, wall.left - shipRadius);
});

test("no input gives more speed or more shots", () => {
  const { room, ann, ship } = duel({ x: 320, y: 320 }, undefined, { allowFaults: true });
  ann.input("move", { ...still, dx: 50 });
  room.step();
  assert.equal(room.faults().length, 1);
  for (let i = 0; i < 30; i++) {
    for (let extra = 0; extra < 5; extra++) ann.input("move", { ...still, dx: 1, dy: 1, fire: true });
    const before = ship(0);
    room.step();
    assert.ok(distance(before, ship(0)) <= topSpeed / 30 + 0.001);
  }
  assert.equal(ship(0).shots, 30 / reloadSteps);
});

test("a shot at where a moving ship was seen hits only with lag compensation", () => {
  for (const rewind of [true, false]) {
    const { room, ann, ben, ship, shoot } = duel();
    const seen: Point[] = [];
    for (let i = 0; i < 12; i++) {
      ben.input("move", { ...still, dy: 1 });
      room.step();
      seen.unshift({ x: ship(1).x, y: ship(1).y });
    }
    ann.seesBehind(200);
    assert.equal(shoot({ ...fireAt(seen[6] as Point), rewind }), rewind ? 1 : -1);
  }
});

test("a wall stops a shot", () => {
  const { ship, shoot } = duel(besideWall(wall.left - 30), besideWall(wall.right + 30));
  assert.equal(shoot(fireAt(ship(1))), -1);
});

test("a kill scores, and the score and the respawn survive a failover", () => {
  const { room, ben, ship, shoot } = duel();
  for (let i = 0; i < 10 && ship(1).hull > 0; i++) assert.equal(shoot(fireAt(ship(1))), 1);
  room.advance(500);
  room.failover();
  assert.equal(ship(1).hull, 0);
  room.advance(respawnMs);
  assert.equal(ben.get("ship", "ship/1")?.hull, fullHull);
  assert.equal(ben.get("pilot", "pilot/0")?.kills, 1);
  assert.equal(ben.get("match", "match")?.blue, 1);
});

test("a player gets what is near, every score and the team's beacons, and no enemy's energy", () => {
  const { room, ann, ben, ship } = duel();
  const far = room.join("cat", { payload: { x: 4160, y: 4160 } });
  room.advance(500);
  ann.input("move", fireAt(ship(1)));
  room.step();
  assert.deepEqual([ben.all("shot").size, far.all("shot").size], [1, 0]);
  assert.deepEqual([...ann.all("ship").keys()], ["ship/0", "ship/1"]);
  assert.deepEqual([...ann.all("beacon").keys()], ["beacon/0", "beacon/2"]);
  assert.equal(ann.all("pilot").size, room.all("pilot").size);
  assert.ok([...ann.all("cell").values()].every((cell) => distance(cell, ship(0)) <= viewRadius));
  assert.equal(ann.get("ship", "ship/0")?.energy, ship(0).energy);
  assert.equal(ben.get("ship", "ship/0")?.energy, undefined);
});

test("bots fight, keep their minds to themselves and through a move, and take back a slot", () => {
  const room = testRoom(game);
  const ann = room.join("ann", { payload: { name: "x".repeat(17) } });
  assert.match(room.get("pilot", "pilot/0")?.name ?? "", /^Guest/);
  room.advance("15s");
  assert.ok([...room.all("pilot").values()].some(({ kills }) => kills > 0));
  assert.equal(ann.all("mind").size, 0);

  // A join stores the room, so this failover loses nothing.
  room.join("ben");
  const before = room.all("mind");
  room.failover();
  const resting = [...room.all("mind")].filter(([id]) => (before.get(id)?.thinkAt ?? 0) > room.tick);
  assert.ok(resting.length > 0);
  for (const [id, mind] of resting) assert.deepEqual(mind, before.get(id));

  ann.leave();
  assert.ok(room.get("mind", "mind/0"));
});
