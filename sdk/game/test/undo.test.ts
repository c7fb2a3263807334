import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";
import { kind } from "../src/index.ts";
import { isPlain, put } from "../src/runtime/plain.ts";
import { type Seeded, seeds } from "./seeded.ts";
import { workbench } from "./workbench.ts";

const boxes = kind("box", {
  n: 0,
  at: { x: 0, y: 0 },
  list: [] as unknown[],
  map: {} as Record<string, unknown>,
  any: null as unknown,
  bytes: new Uint8Array(2) as Uint8Array,
});
type Box = typeof boxes.defaults;

function withBox(fields: Partial<Box> = {}) {
  const bench = workbench(boxes);
  let box = boxes.defaults;
  bench.run((room) => {
    box = Object.assign(boxes.spawn(room, "a"), fields);
  });
  return { ...bench, box, stored: () => bench.room.get("box", "a") as Box };
}

/** Every array, object and Uint8Array in a value, in order. */
function containers(value: unknown): object[] {
  if (typeof value !== "object" || value === null) return [];
  return value instanceof Uint8Array ? [value] : [value, ...Object.values(value).flatMap(containers)];
}

/** Unlike deepEqual, this minds the order of keys. */
const text = (value: unknown) => inspect(value, { depth: null, maxArrayLength: null });

function mutate(random: Seeded, box: Box, others: Box[]): void {
  const parts = (of: Box) => [of.list, of.map, of.any, of.bytes].flatMap(containers);
  const target = random.pick(parts(box));
  const lent = random.pick(parts(random.pick(others)));
  const mayShare = random.below(4) === 0 && !containers(lent).includes(target) && containers(lent).length < 8;
  const value = mayShare ? lent : random.value(2);
  const key = random.key();
  const edits: (() => unknown)[] = [() => box.n++, () => box.at.x++, () => Object.assign(box, { any: value })];
  edits.push(() => Object.assign(box, { at: { y: box.at.y, x: box.at.x }, list: [...box.list] }));
  if (target instanceof Uint8Array) edits.push(() => target.fill(random.below(256)));
  if (Array.isArray(target)) {
    edits.push(() => target.push(value));
    edits.push(() => target.splice(random.below(3), 1));
    edits.push(() => target.reverse());
  }
  if (isPlain(target)) {
    edits.push(() => put(target, key, value));
    edits.push(() => Reflect.deleteProperty(target, key));
    edits.push(() => Reflect.deleteProperty(target, key) && put(target, key, value));
  }
  random.pick(edits)();
}

test("after any commands the host has what the game has, and a rejected one leaves the same objects as they were", () => {
  for (const random of seeds(60)) {
    const { room, run, reject } = workbench(boxes);
    let live: [string, Box][] = [];
    const look = () => run((room) => (live = [...boxes.all(room)]));
    for (let step = 0; step < 25; step++) {
      const [before, objects] = [text(live), live.flatMap(([, box]) => containers(box))];
      const rejected = random.below(2) === 0;
      (rejected ? reject : run)((room) => {
        for (let n = 0; n < 6; n++) {
          const id = random.pick(["a", "b", "c"]);
          const box = boxes.get(room, id) ?? boxes.spawn(room, id, { any: random.value(2) });
          const all = Array.from(boxes.all(room), ([, other]) => other);
          if (random.below(10) === 0) boxes.remove(room, id);
          else mutate(random, box, all);
        }
      });
      look();
      assert.equal(text([...room.all("box")]), text(live), random.name);
      if (!rejected) continue;
      assert.equal(text(live), before, random.name);
      const now = live.flatMap(([, box]) => containers(box));
      assert.ok(
        objects.every((object, i) => object === now[i]),
        random.name,
      );
    }
  }
});

test("a reference that was replaced by an equal value is the one that comes back", () => {
  const { box, run, reject } = withBox({ list: [1] });
  const second = [1];
  run(() => (box.list = second));
  reject(() => (box.list = [2]));
  assert.equal(box.list, second);
});

test("a frozen constant may be shared, and is not written to", () => {
  const inner = [1];
  const constant = Object.freeze({ deck: Object.freeze(["ace"]), inner });
  const { box, reject, stored } = withBox({ any: constant, list: [constant] });
  reject(() => {
    box.any = null;
    box.list.push(1);
    inner.push(2);
  });
  assert.deepEqual([box.any === constant, box.list, inner], [true, [constant], [1]]);
  assert.deepEqual(stored().any, { deck: ["ace"], inner: [1] });
});

test("what a rejected command changed and then froze comes back as a copy", () => {
  const { box, run, reject, stored } = withBox({ list: [1], map: { a: { b: 1 } }, any: { c: 1 } });
  reject(() => {
    box.list.push(2);
    Object.freeze(box.list);
    Object.freeze(Object.assign(box.map.a as object, { b: 2 }));
    Object.seal(Object.assign(box.any as object, { d: 1 }));
  });
  assert.deepEqual([box.list, box.map, box.any], [[1], { a: { b: 1 } }, { c: 1 }]);
  run(() => box.list.push(3));
  assert.deepEqual(stored().list, [1, 3]);
});

test("a view of WebAssembly memory that a rejected command grew comes back as a copy", () => {
  const memory = new WebAssembly.Memory({ initial: 1 });
  const { box, reject } = withBox({ bytes: new Uint8Array(memory.buffer, 0, 2).fill(7) });
  reject(() => memory.grow(1));
  assert.deepEqual(box.bytes, Uint8Array.of(7, 7));
});

test("a field that holds another entity leaves that entity the same object", () => {
  const { box, run, reject } = withBox();
  let other = box;
  run((room) => (box.any = other = boxes.spawn(room, "b")));
  reject(() => other.n++);
  assert.deepEqual([box.any === other, other.n], [true, 0]);
});

test("values that could not be stored are undone like any other", () => {
  const { box, reject, stored } = withBox({ list: [1, 2], map: { a: 1 } });
  const before = stored();
  reject(() => {
    box.list[5] = new Map();
    delete box.list[0];
    box.map.self = box.map;
    box.map.a = undefined;
    box.n = undefined as never;
  });
  assert.deepEqual({ ...box }, before);
});

test("an instance of a class is stored as its fields, and keeps its class through an undo", () => {
  class Vector {
    x = 1;
    y = 2;
    sum() {
      return this.x + this.y;
    }
  }
  const vector = new Vector();
  const { box, reject, stored } = withBox({ at: vector });
  reject(() => vector.x++);
  assert.deepEqual([box.at === vector, vector.sum(), stored().at], [true, 3, { x: 1, y: 2 }]);
});

test("spawning copies both the fields given and the defaults", () => {
  const { room, run } = workbench(boxes);
  const list = [[1]];
  run((room) => {
    const a = boxes.spawn(room, "a", { list });
    boxes.spawn(room, "b", { list });
    (a.list[0] as number[]).push(2);
    a.at.x = a.bytes[0] = 1;
  });
  assert.deepEqual(room.get("box", "b"), {
    ...boxes.defaults,
    list: [[1]],
    at: { x: 0, y: 0 },
    bytes: new Uint8Array(2),
  });
});
