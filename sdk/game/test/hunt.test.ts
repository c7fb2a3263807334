import assert from "node:assert/strict";
import { test } from "node:test";
import { testRoom } from "@roomd/game/testing";
import hunt from "../examples/hunt.ts";

test("a hunter sees what is near and allowed, also after a transfer", () => {
  const room = testRoom(hunt);
  const [ann, ben, cy] = [room.join("ann"), room.join("ben"), room.join("cy")];
  ann.command("trap");
  room.transfer();
  assert.deepEqual([...ann.all("hunter").keys()], ["ann", "ben"]);
  assert.deepEqual([ann.get("hunter", "ann")?.arrows, ben.get("hunter", "ann")?.arrows], [10, undefined]);
  // ben is near and on the other team; cy is on hers, and far away.
  assert.deepEqual([ann.all("trap").size, ben.all("trap").size, cy.all("trap").size], [1, 0, 0]);
});
