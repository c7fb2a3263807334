// tsc checks this file, and nothing runs it.
import * as v from "valibot";
import { z } from "zod";
import { defineGame, handler, kind, Reject, replyHandler, roomHandler } from "../src/index.ts";
import { testRoom } from "../src/testing/index.ts";

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
const same = <A, B>(_: Same<A, B>) => {};

const counters = kind("counter", { value: 0, open: true, tags: [] as string[] });
const notes = kind("note", { text: "" });

const game = defineGame({
  name: "count",
  version: 1,
  kinds: [counters, notes],
  hooks: () => ({
    created(room) {
      counters.spawn(room, "total", { value: 0 }).open = false;
      // @ts-expect-error: a field of the wrong type
      counters.spawn(room, "other", { value: "0" });
    },
    commands: {
      loose(room, { body }) {
        if (body.n < 0) throw new Reject("only upward");
        return counters.count(room);
      },
      add: handler({
        body: z.object({ n: z.number().default(1) }),
        run(_room, { body }) {
          same<typeof body, { n: number }>(true);
          return { total: body.n };
        },
      }),
      say: handler({ body: v.string(), run: (_room, { body }) => body.toUpperCase() }),
      bare: { body: z.boolean(), run: (room) => room.tick },
    },
    inputs: {
      move: handler({
        body: z.object({ dx: z.number() }),
        run(_room, { body }) {
          // @ts-expect-error: no such field
          body.dy;
        },
      }),
    },
  }),
});

type Contract = NonNullable<typeof game.contract>;
same<Contract["entities"]["note"], { text: string }>(true);
same<Contract["commands"]["add"]["body"], { n?: number | undefined }>(true);
same<Contract["commands"]["add"]["answer"], { total: number }>(true);
same<Contract["commands"]["say"], { body: string; answer: string }>(true);
same<Contract["commands"]["loose"]["answer"], number>(true);
same<Contract["inputs"]["move"]["body"], { dx: number }>(true);
same<keyof Contract["commands"], "loose" | "add" | "say" | "bare">(true);
same<Contract["commands"]["bare"], { body: boolean; answer: number }>(true);

const ships = kind(
  "ship",
  { owner: "", x: 0, y: 0, ammo: 0 },
  { position: ["x", "y"], owner: "owner", private: ["ammo"], precision: { x: 0.1 } },
);
const fleet = defineGame({ name: "fleet", version: 1, kinds: [ships, notes], hooks: () => ({}) });
type Fleet = NonNullable<typeof fleet.contract>;
same<Fleet["entities"]["ship"], { owner: string; x: number; y: number; ammo: number }>(true);
same<Fleet["views"]["ship"], { owner: string; x: number; y: number; ammo?: number }>(true);
same<Fleet["views"]["note"], { text: string }>(true);
const [whole, seen] = [testRoom(fleet).get("ship", "a"), testRoom(fleet).join("ann").get("ship", "a")];
same<[typeof whole, typeof seen], [Fleet["entities"]["ship"] | undefined, Fleet["views"]["ship"] | undefined]>(true);

// @ts-expect-error: a position is of numbers
kind("ship", ships.defaults, { position: ["x", "owner"] });
// @ts-expect-error: and of two or three
kind("ship", ships.defaults, { position: ["x"] });
// @ts-expect-error: an owner is a string
kind("ship", ships.defaults, { owner: "x" });
// @ts-expect-error: no such field
kind("ship", ships.defaults, { owner: "owner", private: ["fuel"] });
// @ts-expect-error: only a number has a precision
kind("ship", ships.defaults, { precision: { owner: 1 } });

defineGame({
  name: "closure",
  version: 1,
  hooks() {
    let calls = 0;
    return { commands: { count: handler({ body: z.number(), run: (_room, { body }) => (calls += body) }) } };
  },
});

defineGame({
  name: "slow",
  version: 1,
  // @ts-expect-error: a hook may not return a promise
  hooks: () => ({ async tick() {} }),
});

defineGame({
  name: "slow",
  version: 1,
  // @ts-expect-error: nor may a handler
  hooks: () => ({ commands: { async ask() {} } }),
});

defineGame({
  name: "asking",
  version: 1,
  pairing: (tickets, queue) => [{ teams: [tickets.slice(0, queue.team_size).map(({ id }) => id)] }],
  hooks: () => ({
    profile: (_room, { actor, reservation }) => (reservation ? undefined : { backend: "profiles", body: { actor } }),
    created(room) {
      room.move("enter", { type: "dungeon", key: "k" }, ["ann", { actor: "bob", payload: 1 }], { keepSeats: true });
      // @ts-expect-error: an id goes with nothing else
      room.sendCommand("score", { room: "id", key: "k" });
      // @ts-expect-error: only a room to create has parameters
      room.sendCommand("score", { key: "k", params: 1 });
      // @ts-expect-error: a room to create has a type
      room.createRoom("new", { key: "k" });
      // @ts-expect-error: only a move keeps seats
      room.reserve("invite", { room: "id" }, ["ann"], { keepSeats: true });
    },
    roomCommands: {
      score: roomHandler({ body: z.int(), run: (_room, { body }) => same<typeof body, number>(true) }),
      hello: (_room, { from }) => from.type,
    },
    replies: {
      loose: (_room, { answer, failure }) => failure?.code === "timed_out" || answer.anything,
      payout: replyHandler({
        answer: z.object({ coins: z.int() }),
        context: v.string(),
        run(_room, { failure, answer, context }) {
          same<typeof context, string>(true);
          // @ts-expect-error: there is no answer after a failure
          answer.coins;
          if (!failure) same<typeof answer, { coins: number }>(true);
        },
      }),
    },
  }),
});
