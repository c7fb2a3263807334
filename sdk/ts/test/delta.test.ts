import assert from "node:assert/strict";
import { test } from "node:test";
import { encode } from "cborg";
import { Expander } from "../src/binary/delta.ts";

const sequence = (...items: unknown[]) => [Buffer.concat(items.map((item) => encode(item)))];
const bytes = (hex: string) => new Uint8Array(Buffer.from(hex, "hex"));
const layouts = [{ number: 1, kind: "ship", fields: ["x", "list", "hp"], scales: [10] }];

/** Has one ship in view, with handle 0. */
function started(x: unknown = 15) {
  const expander = new Expander();
  const packed = sequence(0, 1, "a", [x, [1, 2, 3], 7]);
  const { shown } = expander.expand({ full: true, layouts, packed });
  const change = (...items: unknown[]) =>
    expander.expand({ changed: sequence(...items) }).patched?.map(({ fields }) => fields);
  return { expander, packed, shown, change };
}

test("a packed integer is divided by its field's scale, and nothing else is", () => {
  assert.deepEqual(started().shown, [{ handle: 0, id: "a", kind: "ship", fields: { x: 1.5, list: [1, 2, 3], hp: 7 } }]);
  for (const x of [2.5, "far", null]) assert.equal(started(x).shown?.[0]?.fields?.x, x);
  assert.deepEqual(started().change(0, 1, 15), [{ x: 15 }]);
});

test("steps count from the old value, rounded half away from zero, and do not drift", () => {
  const { change } = started(0);
  for (let i = 1; i <= 1000; i++) assert.deepEqual(change(-1, 1, 1, 1), [{ x: i / 10 }]);
  assert.deepEqual(change(0, 1, -0.25, -1, 1, 1, 1), [{ x: -0.25 }, { x: -0.2 }]);
  assert.deepEqual(change(-1, 5, 1, 2, 9), [{ x: 0, hp: 9 }]);
});

test("each splice applies to the result of those before", () => {
  const { change } = started();
  assert.deepEqual(change(-1, 2, 2, [1, 1, bytes(""), 3, 0, bytes("04")]), [{ list: [2, 3, 4] }]);
  const touching = [0, 1, bytes("85"), 4, 0, bytes("05"), 5, 0, bytes("07")];
  assert.deepEqual(change(-1, 2, 2, touching), [{ list: [2, 3, 4, 5, 7] }]);
  assert.deepEqual(change(0, 2, "é", -1, 2, 2, [2, 1, bytes("a8")]), [{ list: "é" }, { list: "è" }]);
});

test("an entity that was shown unpacked can be spliced, and so can a value with a tag", () => {
  const expander = new Expander();
  const shown = [{ id: "a", kind: "k", fields: [{ name: "at", value: bytes("c11a00000001") }] }];
  const { patched } = expander.expand({ shown, changed: sequence(-1, 1, 1, [5, 1, bytes("02")]) });
  assert.deepEqual(patched, [{ handle: 0, fields: { at: 2 } }]);
});

test("what is kept of a value is a copy, and not a part of its frame", () => {
  const { packed, change } = started();
  packed[0]?.fill(0);
  assert.deepEqual(change(-1, 2, 2, [1, 1, bytes("09")]), [{ list: [9, 2, 3] }]);
});

test("splices copy the value once", (t) => {
  const size = 20_000;
  const splices = Array.from({ length: size / 10 }, (_, i) => [3 + 10 * i, 1, bytes("62")]).flat();
  const { expander } = started();
  expander.expand({ changed: sequence(0, 2, "a".repeat(size)) });
  const changed = sequence(-1, 2, 2, splices);
  const { mock } = t.mock.method(Uint8Array.prototype, "set");
  assert.equal(expander.expand({ changed }).patched?.[0]?.fields?.list, "baaaaaaaaa".repeat(size / 10));
  assert.equal(
    mock.calls.reduce((sum, { arguments: [piece] }) => sum + piece.length, 0),
    3 + size,
  );
});

test("a malformed update is refused, with its cause", () => {
  const changes: [RegExp, ...unknown[]][] = [
    [/handle 1 changed but is not in view/, -2, 1, 1, 1],
    [/expected an integer/, "0", 1, 1],
    [/no field 3/, 0, 8, 1],
    [/edits a field that did not change/, -1, 1, 2, 1],
    [/field "x": a CBOR item is cut short/, -1, 1, 1],
    [/field "hp": it has no scale/, -1, 4, 4, 1],
    [/no number to step from/, 0, 1, "1", -1, 1, 1, 1],
    [/no number to step from/, 0, 1, NaN, -1, 1, 1, 1],
    [/field "hp": it has no parts/, -1, 4, 4, []],
    [/expected an array/, -1, 2, 2, 1.5],
    [/no multiple of three/, -1, 2, 2, [0, 0]],
    [/expected bytes/, -1, 2, 2, [0, 0, "a"]],
    [/expected an unsigned/, -1, 2, 2, [-1, 0, bytes("")]],
    [/passes the end of its 4 bytes/, -1, 2, 2, [4, 1, bytes("")]],
    [/a splice at 1 starts before the last one ends, at 2/, -1, 2, 2, [1, 1, bytes("09"), 1, 1, bytes("08")]],
    [/bytes follow its value/, -1, 2, 2, [4, 0, bytes("04")]],
    [/cut short/, -1, 2, 2, [3, 1, bytes("")]],
  ];
  for (const [cause, ...items] of changes) assert.throws(() => started().change(...items), cause);
  const entities: [RegExp, ...unknown[]][] = [
    [/tick 9 is malformed: entity "b" has the unknown layout 2/, 1, 2, "b", []],
    [/2 values for 3 fields/, 1, 1, "b", [1, 2]],
    [/expected text/, 1, 1, 5, [1, 2, 3]],
  ];
  for (const [cause, ...items] of entities) {
    assert.throws(() => started().expander.expand({ tick: 9, packed: sequence(...items) }), cause);
  }
  const { expander, packed } = started();
  assert.throws(() => expander.expand({ full: true, packed }), /unknown layout 1/);
});
