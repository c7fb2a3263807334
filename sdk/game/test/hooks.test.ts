import assert from "node:assert/strict";
import { test } from "node:test";
import * as v from "valibot";
import { z } from "zod";
import type { Unchecked } from "../src/hooks.ts";
import { defineGame, handler, kind, type Room, type Schema } from "../src/index.ts";
import { type Options, testRoom } from "../src/testing/index.ts";
import { workbench } from "./workbench.ts";

const counters = kind("counter", { value: 0 });

/** Nothing runs tsc before a deploy, so these hooks are unchecked. */
function roomOf(hooks: Unchecked, options?: Options) {
  return testRoom<Unchecked>(defineGame({ name: "g", version: 1, kinds: [counters], hooks: () => hooks }), options);
}

test("an async hook is refused before it runs, with what to do", () => {
  const advice = /returns a promise, and a hook must finish at once. Remove async: .*room\.setTimer/;
  const never = async () => assert.fail("it ran");
  for (const hooks of [{ left: never }, { commands: { a: never } }, { inputs: { a: { body: z.any(), run: never } } }]) {
    assert.throws(() => roomOf(hooks), advice);
  }
  assert.throws(() => roomOf(Promise.resolve({})), /hooks returned a promise/);
});

test("a hook that returns a promise is undone, and the promise's failure is not left unhandled", async () => {
  let late: Promise<unknown> | undefined;
  const slow = (room: Room) => {
    counters.spawn(room, "c");
    late = Promise.resolve().then(() => counters.spawn(room, "d"));
    return late.then();
  };
  const room = roomOf({ commands: { slow } }, { allowFaults: true });
  assert.throws(() => room.join("ann").command("slow", 0), { message: "the command made the game fail" });
  assert.match(room.faults()[0]?.cause ?? "", /commands\.slow returned a promise/);
  await assert.rejects(late as Promise<unknown>, /only while one of its hooks runs/);
  await new Promise(setImmediate);
  assert.equal(room.all("counter").size, 0);
  assert.throws(() => roomOf({ tick: () => Promise.resolve() }), /tick returned a promise/);
});

test("an async migration is refused, and the room plays on", () => {
  const room = roomOf({});
  const next = defineGame({ name: "g", version: 2, reads: { oldest: 1 }, migrate: async () => {}, hooks: () => ({}) });
  assert.throws(() => room.upgrade(next), /migrate from version 1 to 2: migrate returned a promise/);
  assert.equal(room.join("ann").ended, undefined);
});

test("a typo in a game is named", () => {
  const game = { name: "g", version: 1, hooks: () => ({}) };
  const cases: [object, RegExp][] = [
    [{ name: "a b" }, /a game's name must be/],
    [{ version: 0 }, /whole numbers from 1/],
    [{ reads: { oldest: 2 } }, /it reads versions 2 to 1, but not 1/],
    [{ kind: [] }, /there is no option "kind"/],
    [{ kinds: [{}] }, /kinds\[0\] was not made by kind\(\)/],
    [{ kinds: [counters, counters] }, /kind "counter" is listed twice/],
    [{ hooks: {} }, /its hooks must be a function/],
  ];
  for (const [change, error] of cases) assert.throws(() => defineGame({ ...game, ...change }), error);
  assert.throws(() => roomOf(undefined), /hooks returned undefined/);
  assert.throws(() => roomOf({ onJoin() {} }), /there is no hook "onJoin": choose from created/);
  assert.throws(() => roomOf({ commands() {} }), /commands is a function, not an object of handlers/);
  assert.throws(() => roomOf({ commands: { a: { body: {}, run() {} } } }), /commands.a is not a Standard Schema/);
});

const libraries: Record<string, Record<"order" | "nothing" | "slow", Schema>> = {
  zod: {
    order: z.object({ items: z.array(z.object({ n: z.number().int() })), note: z.string().default("none") }),
    nothing: z.null(),
    slow: z.any().refine(async () => true),
  },
  valibot: {
    order: v.object({
      items: v.array(v.object({ n: v.pipe(v.number(), v.integer()) })),
      note: v.optional(v.string(), "none"),
    }),
    nothing: v.null(),
    slow: v.pipeAsync(
      v.any(),
      v.checkAsync(async () => true),
    ),
  },
};

for (const [library, schemas] of Object.entries(libraries)) {
  test(`${library} validates bodies`, () => {
    const echo = (body: Schema) => handler({ body, run: (_room, command) => ({ got: command.body }) });
    const handlers = Object.fromEntries(Object.entries(schemas).map(([name, body]) => [name, echo(body)]));
    const room = roomOf({ commands: handlers, inputs: handlers }, { allowFaults: true });
    const ann = room.join("ann");
    assert.deepEqual(ann.command("order", { items: [], extra: 1 }), { got: { items: [], note: "none" } });
    assert.deepEqual(ann.command("nothing", null), { got: null });
    assert.throws(() => ann.command("order", { items: [{ n: 1 }, { n: 0.5 }] }), { message: /^items\.1\.n: / });
    assert.throws(() => ann.command("order", 1), { code: "rejected", message: /^the body: / });
    const many = ann.queue("order", { items: new Array(1000).fill(0) });
    room.step();
    assert.equal(many.rejection?.split("; ").length, 5);
    assert.deepEqual(room.faults(), []);

    ann.input("order", { items: 1 });
    assert.throws(() => ann.command("slow", 1), /made the game fail/);
    const [slow, input] = room.faults();
    assert.match(slow?.cause ?? "", /its schema returned a promise/);
    assert.deepEqual([input?.input, input?.unreadable], ["order", true]);
  });
}

test("a schema's promise from another realm is not taken for a pass", async () => {
  const { runInNewContext } = await import("node:vm");
  const body = { "~standard": { validate: () => runInNewContext("Promise.resolve({ issues: [] })") } };
  const ann = roomOf({ commands: { a: { body, run: () => "ran" } } }).join("ann");
  assert.throws(() => ann.command("a", 1), /its schema returned a promise/);
});

test("a player cannot name a method of Object as a command", () => {
  const ann = roomOf({ commands: {} }).join("ann");
  for (const name of ["constructor", "__proto__", "toString"]) {
    assert.throws(() => ann.command(name, 0), { message: `unknown command "${name}"` });
  }
});

test("a handler's this is the object that it was written in", () => {
  const commands = {
    one: () => 1,
    two() {
      return this.one() + 1;
    },
  };
  assert.equal(roomOf({ commands }).join("ann").command("two", 0), 2);
});

test("anything may be thrown", () => {
  for (const thrown of ["text", null, Object.create(null), Symbol("s")]) {
    const { run } = workbench();
    const fail = () => {
      throw thrown;
    };
    assert.throws(() => run(fail), /game threw in commands\.run: (text|null|a value that has no text|Symbol\(s\))$/);
  }
});

test("a room cannot be changed between its hooks, or from another room's", () => {
  const [first, second] = [workbench(counters), workbench(counters)];
  let kept = {} as Room;
  first.run((room) => {
    kept = room;
    room.setTimer("t", 1000);
    room.setProperty("p", "1");
  });
  const uses = [
    () => counters.spawn(kept, "c"),
    () => counters.get(kept, "c"),
    () => [...counters.all(kept)],
    () => kept.kick("ann"),
    () => kept.send("ann", "m"),
    () => kept.broadcast("m"),
    () => kept.emit("e"),
    () => kept.setTimer("u", 1),
    () => kept.cancelTimer("t"),
    () => kept.setProperty("p", "2"),
    () => kept.deleteProperty("p"),
    () => Object.assign(kept, { locked: true }),
    () => Object.assign(kept, { blob: Uint8Array.of(1) }),
    () => kept.saveNow(),
    () => kept.close(),
  ];
  for (const use of uses)
    assert.throws(use, /only while one of its hooks runs: in place of setTimeout, use room.setTimer/);
  assert.throws(() => second.run(() => kept.close()), /only while one of its hooks runs/);
  assert.throws(() => second.run(() => counters.count("c" as never)), /the first argument must be the room/);
  assert.deepEqual([kept.seats.length, kept.properties.p, kept.timerLeft("t")], [1, "1", 1000]);
});

test("what a room hands out cannot change it", () => {
  const { room, run } = workbench();
  run((room) => {
    room.blob = Uint8Array.of(1);
    room.blob[0] = 2;
    assert.throws(() => (room.seats as unknown[]).pop(), TypeError);
    assert.throws(() => Object.assign(room.properties, { a: "b" }), TypeError);
    assert.equal(room.properties.constructor, undefined);
  });
  assert.deepEqual(room.blob, Uint8Array.of(1));
});

test("random numbers cover their range and stay in it", () => {
  workbench().run((room) => {
    const draw = (one: () => number) => [...new Set(Array.from({ length: 1000 }, one))].sort();
    assert.deepEqual(
      draw(() => room.randomInt(3)),
      [0, 1, 2],
    );
    assert.deepEqual(
      draw(() => Math.floor(room.random() * 4)),
      [0, 1, 2, 3],
    );
    for (const below of [0, 1.5, NaN]) assert.throws(() => room.randomInt(below), /a whole number from 1/);
  });
});
