import assert from "node:assert/strict";
import { test } from "node:test";
import { testCluster } from "@roomd/game/testing";
import realm from "../examples/realm.ts";

test("a hero carries its gold into a dungeon, through a failover", () => {
  const cluster = testCluster(realm);
  cluster.backend("accounts", () => ({ gold: 25 }));
  const town = cluster.create(realm, { type: "town" });
  const ann = town.join("ann");
  ann.command("descend");
  town.failover();
  assert.equal(ann.follow().get("hero", "hero/ann")?.gold, 25);
  assert.equal(ann.ended?.reason, "moved");
  assert.equal(town.get("board", "board")?.dungeons, 1);
});
