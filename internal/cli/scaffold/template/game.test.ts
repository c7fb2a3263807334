import assert from "node:assert/strict";
import { test } from "node:test";
import { testRoom } from "@roomd/game/testing";
import game from "./game.ts";

test("a match survives its host", () => {
  const room = testRoom(game);
  const ann = room.join("ann");
  ann.input("steer", { dx: 1, dy: 0 });
  room.advance(1000);
  ann.command("dash");

  room.failover();

  assert.equal(room.get("player", "ann")?.dx, 1);
  assert.throws(() => ann.command("dash"), /out of breath/);
});

test("a player who sweeps the floor finds coins", () => {
  const room = testRoom(game);
  room.join("ann").input("steer", { dx: 1, dy: 0.07 });
  room.advance(60_000);
  assert.ok((room.get("player", "ann")?.score ?? 0) > 0);
});
