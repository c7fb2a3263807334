// All the state of a match, and who sees each part.
import { kind } from "@roomd/game";
import { newShip } from "../common/step.ts";

/** Seen from nearby. Only its owner gets the private fields, and exact numbers. */
export const ships = kind("ship", newShip, {
  position: ["x", "y"],
  owner: "owner",
  private: ["vx", "vy", "energy", "reload", "shots"],
  precision: { x: 0.1, y: 0.1, angle: 0.01 },
});

/** A pickup, seen from nearby. */
export const cells = kind("cell", { x: 0, y: 0, repairs: false }, { position: ["x", "y"] });

/** Lasts a few ticks. It is an entity and not a message, so that it reaches only those near where it ends. */
export const shots = kind(
  "shot",
  { x: 0, y: 0, by: 0, victim: -1, harmed: false, fatal: false, tick: 0 },
  { position: ["x", "y"], precision: { x: 1, y: 1 } },
);

/** A row of the scoreboard, which everyone sees. A bot flies each slot that has no actor. */
export const pilots = kind("pilot", { slot: 0, actor: "", name: "", kills: 0, deaths: 0 });

/** Everyone sees it. */
export const match = kind("match", { blue: 0, red: 0, entities: 0 });

/** A ship's dot on the minimap, which its team sees from any distance. */
export const beacons = kind("beacon", { x: 0, y: 0 }, { precision: { x: 1, y: 1 } });

/** What a bot is up to. Nobody sees it: it is declared so that it survives a failover. */
export const minds = kind("mind", { target: -1, goalX: 0, goalY: 0, orbit: 1, thinkAt: 0, fireAt: 0 });
