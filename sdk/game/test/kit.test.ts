// What the kit adds to the behaviour that test/scenarios, at the repository's root, holds it to.
import assert from "node:assert/strict";
import { test } from "node:test";
import { z } from "zod";
import { defineGame, type Hooks, handler, kind, Reject } from "../src/index.ts";
import { loadRoom, Refusal, testRoom } from "../src/testing/index.ts";

const players = kind("player", { x: 0, bag: [] as string[] });

const game = defineGame({
  name: "walk",
  version: 1,
  kinds: [players],
  hooks: () => ({
    joined: (room, { actor }) => players.spawn(room, actor, {}, { audience: [actor] }),
    timer() {
      throw new RangeError("no such round");
    },
    inputs: {
      move: handler({
        body: z.object({ dx: z.number() }),
        run(room, { actor, body }) {
          const player = players.get(room, actor);
          if (player) player.x += body.dx;
        },
      }),
    },
    commands: {
      pick: handler({
        body: z.string(),
        run(room, { actor, body }) {
          if (body === "anvil") throw new Reject("too heavy");
          return { count: players.get(room, actor)?.bag.push(body) };
        },
      }),
      trip: function tripOverAStone() {
        throw new TypeError("tripped");
      },
      wait: (room) => room.setTimer("round", 100),
    },
    backendCommands: { count: (room) => players.count(room) },
  }),
});

test("a game with no types plays, with its calls and entities typed", () => {
  const room = testRoom(game);
  const [ann, bob] = [room.join("ann"), room.join("bob")];
  ann.input("move", { dx: 2 });
  room.step(1);
  const x: number | undefined = ann.get("player", "ann")?.x;
  const count: number | undefined = ann.command("pick", "key").count;
  const seated: number = room.command("count");
  assert.deepEqual([x, count, seated], [2, 1, 2]);
  assert.equal(bob.get("player", "ann"), undefined);
  assert.deepEqual([...room.all("player").keys()], ["ann", "bob"]);
  // @ts-expect-error: no such kind
  assert.equal(room.get("pellet", "ann"), undefined);
  // @ts-expect-error: no such command
  assert.throws(() => ann.command("drop"), /unknown command "drop"/);
  // @ts-expect-error: the body is required
  assert.throws(() => ann.command("pick"), Refusal);
  assert.throws(() => ann.command("pick", "anvil"), { code: "rejected", message: "too heavy" });
  // @ts-expect-error: a body of the wrong type
  ann.input("move", { dx: "1" });
  assert.throws(() => room.step(), /cannot read the input "move" of "ann": dx: /);
});

test("what a test reads is a copy", () => {
  const room = testRoom(game);
  const ann = room.join("ann");
  const before = room.get("player", "ann");
  room.get("player", "ann")?.bag.push("forged");
  ann.command("pick", "key");
  assert.deepEqual([before?.bag, room.get("player", "ann")?.bag], [[], ["key"]]);
});

test("an error in the game is thrown with the game's stack, and is no Refusal", () => {
  const ann = testRoom(game).join("ann");
  assert.throws(
    () => ann.command("trip"),
    (error: Error) => {
      assert.equal(error.message, "game threw in commands.trip: TypeError: tripped");
      assert.match(error.stack?.split("\n")[1] ?? "", /tripOverAStone.*kit\.test\.ts/);
      return !(error instanceof Refusal);
    },
  );
});

test("an error outside a player's frame stops the room, even where faults are allowed", () => {
  const room = testRoom(game, { allowFaults: true });
  room.join("ann").command("wait");
  for (const run of [() => room.advance("1s"), () => room.step(), () => room.failover()]) {
    assert.throws(run, /game threw in timer: RangeError: no such round/);
  }
});

test("options choose a type by name, or change the first", () => {
  const rest = { snapshotInterval: 1000, grace: "1s", emptyTimeout: "1h" } as const;
  const policies = { onGraceEnd: "release_seat", onDrain: "transfer", onLoss: "replace" } as const;
  const typed = defineGame({
    name: "typed",
    version: 1,
    types: [
      { tickRate: 10, capacity: 1, ...rest, ...policies },
      { name: "fast", tickRate: 100, capacity: 1, ...rest, ...policies },
    ],
    hooks: () => ({}),
  });
  const ticks = [undefined, "typed", "fast", { tickRate: 4 }, { name: "fast" }].map((type) => {
    const room = testRoom(typed, { type });
    room.advance("1s");
    return room.tick - 1;
  });
  assert.deepEqual(ticks, [10, 10, 100, 4, 100]);
  assert.throws(() => testRoom(typed, { type: "slow" }), /game "typed" has no room type "slow"/);
  assert.throws(() => testRoom(typed, { type: { grace: "soon" as "1s" } }), /the grace of room type "typed" is soon/);
  assert.throws(() => testRoom(typed, { type: { tickRate: 241 } }), /give a whole number from 0 to 240/);
});

test("a mistake in a test gets an error that names it", () => {
  const room = testRoom(game);
  const ann = room.join("ann");
  assert.throws(() => room.step(0.5), /the number of ticks is 0.5/);
  assert.throws(() => room.advance(-1), /the time to advance is -1/);
  assert.throws(() => room.join(""), /the actor is empty/);
  assert.throws(() => room.player("bob"), /"bob" has had no seat/);
  assert.throws(() => ann.command("pick", "x".repeat(1 << 16)), /the limit is 65536/);
  const deep = JSON.parse("[".repeat(33) + "]".repeat(33));
  assert.throws(() => room.join("bob", { payload: deep }), /the payload: it nests more than 32 deep/);
  assert.throws(() => room.upgrade({ ...game, name: "run" }), /the room runs game "walk", not "run"/);
  ann.drop();
  assert.throws(() => ann.command("wait"), /"ann" is not connected: dropped/);
  room.close();
  assert.throws(() => room.failover(), { code: "room_closed" });
});

test("a timer that never lets time pass is reported", () => {
  const again = defineGame({
    name: "again",
    version: 1,
    hooks: () => ({ created: (room) => room.setTimer("a", 0), timer: (room) => room.setTimer("a", 0) }),
  });
  assert.throws(() => testRoom(again, { type: { tickRate: 0 } }).advance(1), /no time passing/);
});

test("an upgrade is announced as a deploy", () => {
  const hooks = (): Hooks => ({ notice: (room, { reason }) => room.emit(reason) });
  const told = defineGame({ name: "told", version: 1, hooks });
  const room = testRoom(told);
  room.transfer();
  room.upgrade(told);
  assert.deepEqual(
    room.events.map((event) => event.name),
    ["drain", "deploy"],
  );
});

test("every set of hooks is disposed of once", () => {
  const open = new Set<object>();
  let made = 0;
  const hooks = () => {
    const own = { dispose: () => assert.ok(open.delete(own)) };
    open.add(own);
    made++;
    return own;
  };
  const first = defineGame({ name: "own", version: 1, hooks });
  const room = testRoom(first);
  room.failover();
  room.transfer();
  const deep = JSON.parse("[".repeat(33) + "]".repeat(33));
  assert.throws(() => room.join("bob", { payload: deep }), /the payload: it nests more than 32 deep/);
  assert.throws(() => room.upgrade({ ...first, version: 2 }), /reads versions 2 to 2/);
  assert.deepEqual([made, open.size], [4, 1]);
  room.close();
  assert.equal(open.size, 0);
});

test("text that is not an export is refused", () => {
  for (const text of ["", "null", "{}", "room.json", '{"format":"roomd-room","version":1}']) {
    assert.throws(() => loadRoom(game, text), /not that of a file from `roomd rooms export`/);
  }
  assert.throws(() => loadRoom(game, '{"format":"roomd-room","version":2}'), /update @roomd\/game/);
  const other = { format: "roomd-room", version: 1, snapshot: { type: { game: "run" } } };
  assert.throws(() => loadRoom(game, JSON.stringify(other)), /the room runs game "run", not "walk"/);
});
