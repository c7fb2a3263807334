import assert from "node:assert/strict";
import { test } from "node:test";
import { Assembly } from "../src/parts.ts";

test("a frame in parts has a limit, which starts over with each frame", () => {
  const assembly = new Assembly();
  const text = "x".repeat(1 << 20);
  const fill = () => {
    for (let index = 0; index < 256; index++) assembly.add({ index, count: 1000, text });
  };
  fill();
  fill();
  assert.throws(() => assembly.add({ index: 256, count: 1000, text }), /takes a frame past/);
});
