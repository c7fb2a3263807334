import assert from "node:assert/strict";
import { test } from "node:test";
import type { Unchecked } from "../src/hooks.ts";
import { type Definition, defineGame, kind, type Look, Reject, type Room } from "../src/index.ts";
import { noBytes } from "../src/runtime/bytes.ts";
import { Instance } from "../src/runtime/instance.ts";
import type { Happening, Start, Viewer } from "../src/runtime/messages.ts";
import { isBlank } from "../src/runtime/viewers.ts";
import { loadRoom, testRoom } from "../src/testing/index.ts";
import { seeds } from "./seeded.ts";
import { workbench } from "./workbench.ts";

const fields = { owner: "", x: 0, y: 0, z: 0, ammo: 0, at: { x: 0 } };
const ships = kind("ship", fields, { position: ["x", "y"], owner: "owner", private: ["ammo"] });
const actors = ["ann", "bob", "cat"];

test("a kind's options are checked", () => {
  const faults: [options: unknown, error: string][] = [
    [{ position: ["x", "why"] }, `position names "why", which is not one of its top-level fields`],
    [{ position: ["at.x", "y"] }, `position names "at.x", which is not one`],
    [{ position: ["x", "owner"] }, `position names "owner", whose default is a string, not a number`],
    [{ position: [] }, "two or three fields, not 0"],
    [{ position: ["x"] }, "two or three fields, not 1"],
    [{ position: ["x", "y", "z", "ammo"] }, "two or three fields, not 4"],
    [{ position: ["x", "x"] }, `position names "x" twice`],
    [{ position: "x" }, "position is a string, not an array"],
    [{ private: ["ammo"] }, "private fields and no owner"],
    [{ owner: "owner", private: ["fuel"] }, `private names "fuel"`],
    [{ owner: "ammo" }, `owner names "ammo", whose default is a number, not a string`],
    [{ owner: true }, "owner has a boolean in place of a field's name"],
    [{ precision: { owner: 1 } }, `precision names "owner", whose default is a string`],
    [{ precision: 0.1 }, "precision is a number, not an object"],
    ...[0, -1, 0.3, 2, 1e-10, NaN, "1"].map((x): [object, string] => [{ precision: { x } }, `of "x" is ${x}: give 1`]),
    [{ privat: ["ammo"] }, `there is no option of kind "ship" named "privat"`],
    [null, "its options are null"],
  ];
  for (const [options, error] of faults) {
    assert.throws(
      () => kind("ship", fields, options as Unchecked),
      (thrown) => String(thrown).includes(error) && String(thrown).includes(`kind "ship"`),
    );
  }
  for (const x of [1, 1 / 3, 0.25, 0.001, 1e-9]) kind("ship", fields, { precision: { x } });
});

test("a game's options, and the arguments of its calls, are checked", () => {
  const game = (options: Partial<Definition>) => () =>
    testRoom({ name: "g", version: 1, hooks: () => ({}), ...options });
  for (const maxRewind of [0, 1001, 0.5, NaN]) assert.throws(game({ maxRewind }), /its maxRewind is .* from 1 to 1000/);
  assert.throws(game({ steppedInput: "move" }), /steppedInput is "move", and inputs has no handler/);
  assert.throws(game({ steppedInput: "" }), /steppedInput is empty/);

  const notes = kind("note", { text: "" });
  const many = Array.from({ length: 17 }, (_, n) => `g${n}`);
  workbench(notes).run((room) => {
    const look = (given: unknown) => () => room.look("ann", given as Look);
    assert.throws(look({ from: "a", radius: -1 }), /the radius is -1/);
    assert.throws(look({ from: "a", radius: NaN }), /the radius is NaN/);
    assert.throws(look(undefined), /the radius is undefined/);
    assert.throws(look({ radius: 5 }), /from is undefined/);
    assert.throws(look({ from: [1, NaN], radius: 5 }), /from is \[1, NaN\]/);
    assert.throws(look({ from: [1], radius: 5 }), /two or three finite numbers/);
    assert.throws(look({ from: "", radius: 5 }), /is empty/);
    assert.throws(() => room.setGroups("ann", many), /17 groups: the limit is 16/);
    assert.throws(() => room.setGroups("ann", "red" as never), /an array of groups/);
    assert.throws(() => room.setGroups("ann", [""]), /a group's name is empty/);
    assert.throws(() => room.sendTo({ group: ["red"] } as never, "m"), /an audience is/);
    assert.throws(() => notes.spawn(room, "a", {}, { audience: { groups: "red" } as never }), /an audience is/);
    assert.throws(() => notes.seenBy(room, "ann"), /kind "note" has no position/);
    assert.ok(room.setGroups("ann", [...many.slice(1), "g1"]));
  });
});

/** An instance with no host, so that a test sees what it reports. */
function bare(viewers: Viewer[] = [], seated = actors) {
  let next: (room: Room) => void = () => {};
  const game = defineGame({ name: "g", version: 1, hooks: () => ({ backendCommands: { run: (room) => next(room) } }) });
  const start: Start = {
    ...{ roomID: "r", type: { name: "t", tickRate: 10, seen: false }, creator: { scope: "backend", subject: "" } },
    ...{
      resumed: true,
      lostWrites: false,
      params: noBytes,
      tick: 0,
      time: 0,
      emitted: 0,
      requested: 0,
      schema: undefined,
    },
    ...{ entities: [], viewers, properties: new Map(), timers: new Map(), blob: noBytes, locked: false },
    seats: seated.map((actor) => ({ actor, spectator: false, inGrace: false })),
  };
  const instance = new Instance(game, start);
  instance.eventTime = Infinity;
  const first = instance.start(start).viewers;
  let tick = 0;
  const turn = (event: Happening) =>
    instance.turn({ tick: ++tick, time: 0, inputs: [], events: [{ ...event, id: tick, failed: false }] }).viewers;
  const run = (code: typeof next) => {
    next = code;
    return turn({ type: "command", from: undefined, actor: "", name: "run", body: noBytes });
  };
  return { instance, first, turn, run };
}

test("after any commands, undone or not, the host has the viewers that the game set, and hears only of changes", () => {
  const looks: [Look | null, Partial<Viewer>][] = [
    [null, {}],
    [{ radius: Infinity }, { radius: -1 }],
    [
      { from: "a", radius: 5 },
      { entity: "a", radius: 5 },
    ],
    [{ from: "é", radius: 0 }, { entity: "é" }],
    [{ from: [0, 0], radius: 0 }, { point: [0, 0] }],
    [
      { from: [1, 2, 3], radius: 5 },
      { point: [1, 2, 3], radius: 5 },
    ],
  ];
  const nowhere = { entity: "", point: [], radius: 0 };
  const bytes = (...texts: string[]) => Buffer.byteLength(texts.join(""));
  for (const random of seeds(60)) {
    let wanted = new Map<string, Viewer>(actors.map((actor) => [actor, { actor, groups: [], ...nowhere }]));
    const host = new Map<string, Viewer>();
    let game = bare();
    for (let step = 0; step < 30; step++) {
      const [next, rejected] = [new Map(wanted), random.below(3) === 0];
      const reported = game.run((room) => {
        for (let n = random.below(5); n > 0; n--) {
          const [actor, [look, stored]] = [random.pick(actors), random.pick(looks)];
          const groups = random.pick([[], ["red"], ["red", "blé", "red"]]);
          const was = next.get(actor);
          if (random.below(40) === 0) {
            room.kick(actor);
            next.delete(actor);
          } else if (random.below(2) === 0) {
            if (room.look(actor, look)) next.set(actor, { ...(was as Viewer), ...nowhere, ...stored });
          } else if (room.setGroups(actor, groups)) {
            next.set(actor, { ...(was as Viewer), groups: [...new Set(groups)].sort() });
          }
        }
        if (rejected) throw new Reject("undo");
      });
      if (!rejected) wanted = next;
      for (const viewer of reported) {
        const now = isBlank(viewer) ? undefined : viewer;
        assert.notDeepEqual(now, host.get(viewer.actor), random.name);
        if (now) host.set(viewer.actor, now);
        else host.delete(viewer.actor);
      }
      assert.deepEqual(host, new Map([...wanted].filter(([, viewer]) => !isBlank(viewer))), random.name);
      if (random.below(5) === 0) {
        game = bare([...host.values()], [...wanted.keys()]);
        assert.deepEqual(game.first, [...host.values()], random.name);
      }
      const sizes = [...host.values()].map((v) => 48 + bytes(v.actor, v.entity, ...v.groups) + 3 * v.groups.length);
      assert.equal(
        game.instance.size,
        sizes.reduce((sum, size) => sum + size, 0),
        random.name,
      );
    }
  }
});

test("a resume keeps the last place of a followed entity, and drops a viewer that has no seat", () => {
  const ann: Viewer = { actor: "ann", groups: [], entity: "gone", point: [3, 4], radius: 5 };
  const { first, run, turn } = bare([ann, { ...ann, actor: "dan" }]);
  assert.deepEqual(first, [ann]);
  const follow = (from: string, radius: number) => run((room) => room.look("ann", { from, radius }));
  assert.deepEqual(follow("gone", 5), []);
  assert.deepEqual(follow("gone", 6), [{ ...ann, radius: 6 }]);
  assert.deepEqual(follow("other", 5), [{ ...ann, entity: "other", point: [] }]);
  assert.deepEqual(turn({ type: "left", actor: "ann", reason: "left" }).map(isBlank), [true]);
});

test("groups count toward the limit on state", () => {
  const { run, room } = workbench();
  run((room) => Object.assign(room, { blob: new Uint8Array(4194304 - 100) }));
  run((room) => room.setGroups("ann", ["x".repeat(46)]));
  assert.throws(() => run((room) => room.setGroups("ann", ["x".repeat(47)])), /state is 4194305 bytes/);
  assert.equal(room.seats.length, 1);
});

test("an export's viewers and audiences are loaded, and a migration keeps them", () => {
  const at = (x: number) => [{ name: "x", value: btoa(String.fromCharCode(x)) }];
  const state = {
    schema: { version: 1 },
    entities: [
      { id: "near", kind: "ship", fields: at(12), audience: { groups: ["red"] } },
      { id: "secret", kind: "ship", fields: at(12), audience: { actors: ["bob"], groups: ["blue"] } },
      { id: "far", kind: "ship", fields: at(1) },
    ],
    viewers: [{ actor: "ann", groups: ["red"], entity: "gone", point: [10, 0], radius: 5 }],
  };
  const type = { name: "t", game: "g", capacity: 2, snapshotInterval: "1s", grace: "1s", emptyTimeout: "1s" };
  const text = JSON.stringify({
    format: "roomd-room",
    version: 1,
    snapshot: { type, state, seats: [{ actor: "ann" }] },
  });
  let audiences: unknown;
  const game = defineGame({
    name: "g",
    version: 2,
    reads: { oldest: 1 },
    migrate: (_, { entities }) => (audiences = entities.map((entity) => entity.audience)),
    kinds: [ships],
    hooks: () => ({}),
  });
  assert.deepEqual([...loadRoom(game, text).player("ann").all("ship").keys()], ["near"]);
  assert.deepEqual(audiences, [{ actors: [], groups: ["red"] }, { actors: ["bob"], groups: ["blue"] }, "everyone"]);
});
