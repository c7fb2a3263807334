import assert from "node:assert/strict";
import { test } from "node:test";
import { testRoom } from "@roomd/game/testing";
import squads from "./game.ts";

const places = ["ann", "bob", "cy", "dee"].map((actor, i) => ({ actor, payload: { team: i % 2 } }));

test("the match waits for a player who never comes, and then is won without paying that one", () => {
  const room = testRoom(squads);
  room.reserve(places, { hold: 30_000 });
  const ann = room.join("ann");
  room.join("bob");
  room.join("dee");
  assert.throws(() => ann.command("tap"), /wait for the others/);
  room.advance(31_000);
  assert.deepEqual(ann.get("player", "cy"), { team: 0, taps: 0, absent: true });
  for (let i = 0; i < 5; i++) ann.command("tap");
  assert.deepEqual(
    room.events.map(({ name, body }) => [name, body]),
    [["won", "ann"]],
  );
  assert.equal(room.ending?.result, "ann won");
});

test("nobody plays for coins without the queue", () => {
  const room = testRoom(squads);
  room.reserve(places, { from: { room: "friends", type: "roomd.party" } });
  assert.throws(() => room.join("ann"), /only the queue/);
});
