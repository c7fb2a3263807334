import assert from "node:assert/strict";
import { test } from "node:test";
import { Writer } from "../src/runtime/bytes.ts";
import { decode, encodeBody, write } from "../src/runtime/cbor.ts";
import { anything, measure } from "../src/runtime/shape.ts";
import { seeds } from "./seeded.ts";
import { shared } from "./shared.ts";

const bytes = (hex: string) => Uint8Array.from(Buffer.from(hex, "hex"));
const roundTrip = (value: unknown) => decode(encodeBody("it", value));
const nested = (levels: number): unknown => (levels === 0 ? 0 : [nested(levels - 1)]);

test("items decode as Go shows them, and encode as Go encodes them", () => {
  const { both, decoded } = shared<Record<"both" | "decoded", Record<string, string>>>("cbor.yaml");
  const asGo = (_: string, part: unknown) => (part instanceof Uint8Array ? Buffer.from(part).toString("base64") : part);
  for (const [hex, json] of Object.entries({ ...both, ...decoded })) {
    assert.deepEqual(JSON.parse(JSON.stringify(decode(bytes(hex)), asGo)), JSON.parse(json), hex);
  }
  for (const [hex, json] of Object.entries(both))
    assert.deepEqual(encodeBody("it", JSON.parse(json)), bytes(hex), json);
});

test("plain data comes back as it was, in the size that was measured", () => {
  for (const random of seeds(300)) {
    const value = random.value(4);
    const out = new Writer();
    write(out, value);
    assert.equal(measure(value, anything), out.length, random.name);
    assert.deepEqual(decode(out.data.slice(0, out.length)), value, random.name);
  }
});

test("a body takes what JSON takes, and bytes and big integers", () => {
  const sparse = Object.assign(new Array(2), { 1: 1 });
  assert.deepEqual(roundTrip({ gone: undefined, list: [undefined], sparse }), { list: [null], sparse: [null, 1] });
  assert.equal(roundTrip(new Date(0)), "1970-01-01T00:00:00.000Z");
  assert.deepEqual(roundTrip([1n, 2n ** 64n - 1n, -(2n ** 63n)]), [1, "18446744073709551615", "-9223372036854775808"]);
  assert.deepEqual(roundTrip(Buffer.from("hi")), bytes("6869"));
  assert.equal(roundTrip("half \ud83d"), "half \ufffd");
  assert.deepEqual(roundTrip(nested(64)), nested(64));
  assert.equal(encodeBody("it", null).length, 0);
});

test("what cannot be sent is named, and spoils no later body", () => {
  const cycle: unknown[] = [];
  cycle.push(cycle);
  const cases: [unknown, RegExp][] = [
    [{ a: new Map() }, /^TypeError: encode it: a Map cannot be sent/],
    [[() => {}], /a function cannot be sent/],
    [new Float32Array(1), /a Float32Array cannot be sent/],
    [2n ** 64n, /does not fit in 64 bits/],
    [cycle, /contains itself/],
    [nested(65), /nests more than 64 deep/],
    ["x".repeat(1 << 17), /it is 131077 bytes: the limit is 131072/],
  ];
  for (const [value, error] of cases) {
    assert.throws(() => encodeBody("it", value), error);
    assert.deepEqual(encodeBody("it", 1), bytes("01"));
  }
});

test("a key named __proto__ is only a key", () => {
  const decoded = roundTrip(JSON.parse('{"__proto__":{"admin":true}}')) as { admin?: true };
  assert.deepEqual([Object.keys(decoded), decoded.admin], [["__proto__"], undefined]);
});

test("keys within keys take space in proportion to their bytes", () => {
  const levels = 20;
  const item = bytes(`${"a1".repeat(levels)}6122${"00".repeat(levels)}`);
  assert.ok(JSON.stringify(decode(item)).length < 3 * item.length);
});

test("a length that the data does not hold is an error, and reserves no memory", () => {
  for (const hex of [
    "5bffffffffffffffff",
    "7affffffff",
    "9bffffffffffffffff",
    "baffffffff",
    "9f",
    "7f61",
    "19",
    "c1",
  ]) {
    assert.throws(() => decode(bytes(hex)), /cut short/, hex);
  }
});

test("damaged items decode to something or throw a RangeError", () => {
  for (const random of seeds(2000)) {
    const data = encodeBody("it", [random.value(3)]);
    for (let n = 0; n < 3; n++) data[random.below(data.length)] = random.below(256);
    try {
      decode(data);
    } catch (error) {
      assert.ok(error instanceof RangeError, `${random.name}: ${error}`);
    }
  }
});

test("short strings that share a place in the cache are told apart", () => {
  const words = Array.from({ length: 10_000 }, (_, n) => (n % 3 ? n.toString(36) : `é${n}`));
  assert.deepEqual(roundTrip([words, words]), [words, words]);
});
