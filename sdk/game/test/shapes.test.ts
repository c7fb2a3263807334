import assert from "node:assert/strict";
import { test } from "node:test";
import { defineGame, kind } from "../src/index.ts";
import { testRoom } from "../src/testing/index.ts";
import { workbench } from "./workbench.ts";

const units = kind("unit", { hp: 0, name: "", at: { x: 0 }, list: [] as unknown[], map: {}, any: null as unknown });

class Hidden {
  #x = 1;
  get x() {
    return this.#x;
  }
}

const cycle: Record<string, unknown> = {};
cycle.self = cycle;
const unstorable = "which cannot be stored: use null, numbers, strings, arrays and plain objects";

const misfits: [fields: object, error: string][] = [
  [{ hp: "1" }, 'field "hp" is a string, and its default is a number'],
  [{ hp: null }, 'field "hp" is null, and its default is a number'],
  [{ hp: 1n }, `field "hp" is a bigint, ${unstorable}`],
  [{ name: new Uint8Array() }, 'field "name" is a Uint8Array, and its default is a string'],
  [{ at: [] }, 'field "at" is an array, and its default is an object'],
  [{ at: {} }, 'field "at" lacks "x", which its default has'],
  [{ at: new Hidden() }, 'field "at" lacks "x", which its default has'],
  [{ at: { x: true } }, 'field "at.x" is a boolean, and its default is a number'],
  [
    { at: { x: 0, z: 0 } },
    'field "at" has "z", which its default lacks: a field that takes any key has the default {}',
  ],
  [{ list: {} }, 'field "list" is an object, and its default is an array'],
  [{ list: [0, undefined] }, `field "list.1" is undefined, ${unstorable}`],
  [{ list: new Array(1) }, `field "list.0" is undefined, ${unstorable}`],
  [{ map: new Map() }, `field "map" is a Map, ${unstorable}`],
  [{ map: { a: [new Date()] } }, `field "map.a.0" is a Date, ${unstorable}`],
  [{ any: () => {} }, `field "any" is a function, ${unstorable}`],
  [{ any: new Int16Array() }, `field "any" is an Int16Array, ${unstorable}`],
  [{ any: cycle }, `field "any${".self".repeat(7)}" contains itself, or nests more than 64 deep`],
];

test("a value that would not come back is refused with its path, at a spawn or after a hook", () => {
  for (const [fields, error] of misfits) {
    const { room, run } = workbench(units);
    const message = `game threw in commands.run: TypeError: unit "u": ${error}`;
    assert.throws(() => run((room) => units.spawn(room, "u", fields)), { message });
    run((room) => units.spawn(room, "u"));
    assert.throws(() => run((room) => Object.assign(units.get(room, "u") ?? {}, fields)), { message });
    assert.deepEqual(room.get("unit", "u"), units.defaults);
  }
});

test("a misspelt field throws where it is written", () => {
  const { run } = workbench(units);
  assert.throws(() => run((room) => units.spawn(room, "u", { hq: 1 } as object)), /its kind has no field "hq"/);
  assert.throws(() => run((room) => Object.assign(units.spawn(room, "u"), { hq: 1 })), /Cannot add property hq/);
});

test("NaN and the infinities survive a transfer, and a key that is undefined does not", () => {
  const { room, run } = workbench(units);
  run((room) => units.spawn(room, "u", { hp: NaN, list: [Infinity], map: { gone: undefined } }));
  room.transfer();
  run((room) => assert.deepEqual({ ...units.get(room, "u") }, { ...units.defaults, hp: NaN, list: [Infinity] }));
});

test("a field may have any name", () => {
  const defaults = JSON.parse('{"__proto__":0,"constructor":{"toString":0},"a\\"]; throw 1; //":0,"\\u2028":0}');
  const odd = kind("odd", defaults as Record<string, unknown>);
  const { room, run } = workbench(odd);
  run((room) => odd.spawn(room, "o"));
  run((room) => Reflect.set(odd.get(room, "o") ?? {}, "__proto__", 5));
  room.transfer();
  assert.deepEqual(Object.entries(room.get("odd", "o")), [["__proto__", 5], ...Object.entries(defaults).slice(1)]);
  assert.throws(() => run((room) => odd.spawn(room, "p", { constructor: {} } as object)), /lacks "toString"/);
});

test("a kind is refused when it is declared", () => {
  const wide = Object.fromEntries(Array.from({ length: 65 }, (_, n) => [`f${n}`, 0]));
  assert.throws(() => kind("", {}), /a kind's name is empty/);
  assert.throws(() => kind("k", []), /kind "k": its defaults are an array, not an object/);
  assert.throws(() => kind("k", { a: { b: undefined } }), /kind "k": field "a.b" has no default/);
  assert.throws(() => kind("k", { seen: new Set() }), /kind "k": field "seen" is a Set/);
  assert.throws(() => kind("k", wide), /has 65 fields: the limit is 64/);
  assert.throws(() => workbench().run((room) => units.get(room, "u")), /kind "unit" is not declared/);
});

function buildOf<Fields extends object>(defaults: Fields, version = 1) {
  const things = kind("thing", defaults);
  const hooks = () => ({ created: (room: Parameters<typeof things.count>[0]) => void things.spawn(room, "t") });
  return defineGame({ name: "g", version, reads: { oldest: 1 }, kinds: [things], hooks });
}

test("an added field gets its default, at any depth, and a stored one keeps its value", () => {
  const room = testRoom(buildOf({ hp: 1, at: { x: 2 } })).upgrade(
    buildOf({ hp: 9, at: { x: 9, y: 3 }, tags: ["new"] }),
  );
  assert.deepEqual(room.get("thing", "t"), { hp: 1, at: { x: 2, y: 3 }, tags: ["new"] });
});

test("a build that would lose a nested field is refused, under the same version or with no migration", () => {
  const room = testRoom(buildOf({ at: { x: 0, y: 0 } }));
  assert.throws(() => room.upgrade(buildOf({ at: { x: 0 } })), /drops field "at.y" of kind "thing"/);
  assert.throws(() => room.upgrade(buildOf({ at: { x: 0, y: "" } })), /"at.y" of kind "thing" from number to string/);
  assert.throws(() => room.upgrade(buildOf({ at: { x: 0 } }, 2)), /thing "t": field "at" has "y"/);
  assert.throws(() => room.upgrade(buildOf({}, 2)), /thing "t": its kind has no field "at"/);
  assert.deepEqual(room.get("thing", "t"), { at: { x: 0, y: 0 } });
});
