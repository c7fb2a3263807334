// What is particular to TypeScript. The scenarios have what both runtimes and both kits share.
import assert from "node:assert/strict";
import { test } from "node:test";
import { z } from "zod";
import type { Unchecked } from "../src/hooks.ts";
import {
  defineGame,
  type Game,
  type Hooks,
  type Join,
  kind,
  type Room,
  replyHandler,
  roomHandler,
} from "../src/index.ts";
import { describeGame } from "../src/runner/describe.ts";
import { loadRoom, testCluster, testRoom } from "../src/testing/index.ts";
import { workbench } from "./workbench.ts";

const gameOf = (hooks: Hooks, name = "game"): Game<Unchecked> => defineGame({ name, version: 1, hooks: () => hooks });
const queue = { room: "q", type: "roomd.queue" };

test("a reply's answer and context go through their schemas", () => {
  const heard: unknown[] = [];
  const pay = replyHandler({
    answer: z.object({ coins: z.int().default(0) }),
    context: z.string(),
    run: (_room, { failure, answer, context }) => heard.push([context, failure ?? answer.coins]),
  });
  const room = testRoom(
    gameOf({
      backendCommands: { ask: (room, { body }) => room.call("pay", "bank", body.answer, { context: body.context }) },
      replies: { pay },
    }),
    { type: { tickRate: 0 } },
  );
  const ask = (context: unknown, answer: unknown) => {
    room.command("ask", { context, answer });
    room.step();
  };
  ask("unnamed", {});
  room.cluster.backend("bank", ({ body }) => body);
  ask("good", {});
  ask("bad", { coins: "many" });
  assert.deepEqual(heard, [
    [
      "unnamed",
      { code: "not_found", message: 'there is no backend "bank": give the cluster one with cluster.backend' },
    ],
    ["good", 0],
    ["bad", { code: "bad_answer", message: "coins: Invalid input: expected number, received string" }],
  ]);
  assert.throws(() => ask(7, {}), /game threw in replies.pay: TypeError: its context fails the schema/);
});

test("a room's command has its own handlers, and its schema", () => {
  const score = roomHandler({ body: z.int(), run: (_room, { body, from }) => `${from.type} ${body}` });
  const room = testRoom(gameOf({ roomCommands: { score }, backendCommands: { grant: () => true } }));
  assert.equal(room.commandFrom(queue, "score", 3), "roomd.queue 3");
  assert.throws(() => room.commandFrom(queue, "score", "3"), { code: "refused", message: /^the body: Invalid input/ });
  assert.throws(() => room.commandFrom(queue, "grant"), /unknown command "grant"/);
  assert.throws(() => room.command("score", 3), /unknown command "score"/);
  assert.throws(() => testRoom(gameOf({})).commandFrom(queue, "score"), /the game takes none from rooms/);
});

test("a room that only waits for its moves is closed to other rooms", () => {
  const heard: unknown[] = [];
  const game = gameOf({
    backendCommands: {
      send: (room, { body }) => void room.move("go", { room: body.to }, [body.actor]),
      greet: (room, { body }) => void room.sendCommand("go", { room: body }),
      close: (room) => room.close(),
    },
    replies: { go: (_room, { failure, missing }) => void heard.push(failure?.code ?? missing) },
  });
  const cluster = testCluster(game);
  const [a, b] = [cluster.create(game), cluster.create(game)];
  a.join("ann");
  b.join("bob");
  a.command("send", { to: b.id, actor: "ann" });
  b.command("send", { to: a.id, actor: "bob" });
  cluster.advance(200);
  a.command("close");
  b.command("greet", a.id);
  cluster.advance(200);
  assert.deepEqual(heard, [["bob"], "room_closed"]);
});

test("a malformed request says what is wrong with it", () => {
  const wrong: [(room: Unchecked) => unknown, RegExp][] = [
    [(room) => room.move("go", "dungeon", ["ann"]), /move "go": got a string in place of \{ room, key, type/],
    [(room) => room.move("go", { type: "t" }, "ann"), /its actors are a string, not an array/],
    [(room) => room.move("go", { type: "t" }, room.seats), /there is no field of a place "spectator"/],
    [(room) => room.move("go", { type: "t" }, ["ann"], { keepSeat: true }), /there is no option "keepSeat"/],
    [(room) => room.createRoom("go", { type: "t", reserved_only: true }), /no field of a destination "reserved_only"/],
    [(room) => room.createRoom("go", { type: "t", properties: { n: 1 } }), /property "n" is not a string/],
    [(room) => room.call("pay", "bank", { n: [NaN] }), /in its body, field "n\[0\]" must be a finite number/],
    [(room) => room.call("pay", { n: 1 }), /the backend's name is not a string/],
    [(room) => room.call("pay", "bank", 1, { timeout: "5s" }), /its time-out is 5s: give a number of milliseconds/],
    [(room) => room.sendCommand("hi", { key: "~~code:ABCDEF" }), /are kept for invite codes/],
    [(room) => room.watch("gone", { key: "k" }, []), /it names 0 actors: give 1 to 1000/],
  ];
  for (const [ask, error] of wrong) assert.throws(() => workbench().run(ask), error);
  const joining = (lookup: Unchecked) => () => testRoom(gameOf({ profile: () => lookup })).join("ann");
  assert.throws(joining("profiles"), /got a string in place of \{ backend, name, body, timeout \}/);
  assert.throws(joining({ backend: "b", timeout: 30_001 }), /the limit is 30000/);
  const misspelt: Unchecked = { replies: { pay: { body: z.int(), run() {} } } };
  assert.throws(() => testRoom(gameOf(misspelt)), /there is no field of replies.pay "body": choose from answer/);
});

test("a joiner can be given a reservation as a queue would", () => {
  const joins: Join[] = [];
  const game = gameOf({ joined: (_room, join) => joins.push(join) });
  testRoom(game).join("ann", { reservation: { payload: { team: 1 } } });
  testRoom(game, { creator: { scope: "room", subject: "q" }, reservedOnly: true }).join("bob", { reservation: {} });
  assert.deepEqual(
    joins.map(({ reserved, reservation }) => [reserved, reservation]),
    [
      [false, { actor: "ann", from: { room: "queue", type: "roomd.queue" }, payload: { team: 1 } }],
      [true, { actor: "bob", from: queue, payload: undefined }],
    ],
  );
});

test("a player follows a move into another game, with that game's types", () => {
  const marks = kind("mark", { by: "" });
  const arena = defineGame({
    name: "arena",
    version: 1,
    kinds: [marks],
    hooks: () => ({ joined: (room, { actor }) => marks.spawn(room, "mark", { by: actor }) }),
  });
  const lobby = gameOf(
    { joined: (room, { actor }) => room.move("play", { type: "arena", key: "k" }, [actor]) },
    "lobby",
  );
  const cluster = testCluster(lobby, arena);
  const ann = cluster.create(lobby).join("ann");
  assert.deepEqual(ann.moving, { id: "test/r1", roomId: "test-2", name: "play", keepsSeat: false });
  assert.throws(() => ann.follow(lobby), /room test-2 runs game "arena", not "lobby"/);
  const there = ann.follow(arena);
  assert.equal(there.get("mark", "mark")?.by, "ann");
  assert.deepEqual([there.room, [there.room]], [cluster.keyed("k", arena), cluster.rooms(arena)]);
  assert.throws(() => there.follow(), /"ann" was sent to no other room within 10 s/);
});

test("a loaded room makes requests in its cluster, and an error in a fake backend fails the test", () => {
  const game = gameOf({ resumed: (room) => room.call("back", "bank") });
  const type = { name: "t", game: "game", capacity: 1, snapshotInterval: "1s", grace: "1s", emptyTimeout: "60s" };
  const snapshot = { roomId: "saved", type, timeUs: "5000000", state: { schema: { version: 1 } } };
  const text = JSON.stringify({ format: "roomd-room", version: 1, snapshot });
  assert.equal(loadRoom(game, text).id, "saved");
  const cluster = testCluster(game);
  cluster.backend("bank", ({ id }) => assert.fail(`called as ${id}`));
  assert.throws(() => cluster.load(game, text), /called as saved\/r1/);
});

test("a hidden roster shows a player only its own seat, and allows more seats", () => {
  const seen = (hideRoster: boolean) => {
    const room = testRoom(gameOf({}), { type: { hideRoster, capacity: hideRoster ? 10_000 : 2 } });
    room.join("ann");
    return room.join("bob").seats.map(({ actor }) => actor);
  };
  assert.deepEqual([seen(false), seen(true)], [["ann", "bob"], ["bob"]]);
  assert.throws(() => testRoom(gameOf({}), { type: { capacity: 1001 } }), /from 1 to 1000/);
});

test("a kick that is undone leaves the seats in their order", () => {
  const { room, run, reject } = workbench();
  for (const actor of ["bob", "cat"]) room.join(actor);
  reject((room: Room) => ["bob", "ann"].map((actor) => room.kick(actor)));
  run((room) =>
    assert.deepEqual(
      room.seats.map(({ actor }) => actor),
      ["ann", "bob", "cat"],
    ),
  );
});

test("a pairing has a room type of its own, which runs none of the game's hooks", () => {
  const game = defineGame({
    name: "duel",
    version: 1,
    steppedInput: "step",
    pairing: (tickets, { name }) =>
      name === "odd" ? (undefined as never) : [{ teams: tickets.map(({ id }) => [id]) }],
    hooks: () => ({ inputs: { step() {} }, created: () => assert.fail("the game's own hook ran") }),
  });
  const { types } = describeGame(game) as { types: { name: string; game: string }[] };
  assert.deepEqual(
    types.map(({ name, game }) => [name, game]),
    [["duel.pairing", "duel"]],
  );
  const room = testRoom(game, { type: "duel.pairing" });
  const pair = (name: string) =>
    room.commandFrom(queue, "pair", { queue: { name }, tickets: [{ id: "1" }, { id: "2" }] });
  assert.deepEqual(pair("ranked"), [{ teams: [["1"], ["2"]] }]);
  assert.throws(() => room.join("ann"), /a pairing room takes no players/);
  assert.throws(() => pair("odd"), /pairing returned undefined: return an array/);
  assert.throws(
    () => testRoom(game, { type: "duel.pairing", creator: { scope: "player", subject: "ann" } }),
    /a player cannot/,
  );
});
