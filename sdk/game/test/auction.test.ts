import assert from "node:assert/strict";
import { test } from "node:test";
import { defineGame, kind } from "@roomd/game";
import { testRoom } from "@roomd/game/testing";
import auction from "../examples/auction.ts";

test("a bid is secret, and survives a failover", () => {
  const room = testRoom(auction);
  const [ann, ben] = [room.join("ann"), room.join("ben")];
  assert.deepEqual(ann.command("bid", { coins: 30 }), { bids: 1 });
  assert.throws(() => ann.command("bid", { coins: 20 }), /bid more/);
  room.failover();
  assert.equal(ann.get("bid", "ann")?.coins, 30);
  assert.equal(ben.get("bid", "ann"), undefined);
});

test("a bid of version 1 keeps its amount", () => {
  const bids = kind("bid", { amount: 7 });
  const first = defineGame({
    name: "auction",
    version: 1,
    kinds: [bids],
    hooks: () => ({ joined: (room, { actor }) => bids.spawn(room, actor) }),
  });
  const room = testRoom(first);
  room.join("ann");
  room.upgrade(auction);
  assert.deepEqual(room.get("bid", "ann"), { coins: 7, history: [] });
});
