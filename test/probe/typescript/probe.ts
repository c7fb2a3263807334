// The probe game in TypeScript. Its state is spelled as that of the Go probe, so that one set of checkers reads both.

import { execFileSync } from "node:child_process";
import { createSocket } from "node:dgram";
import { readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { Worker } from "node:worker_threads";
import { defineGame, type Game, type Handlers, kind, Reject, type Room } from "@roomd/game";
import * as asks from "./asks.ts";
import { harm } from "./harm.ts";

/** What sets one build apart. */
export interface Build {
  Name: string;
  Label: string;
  /** It never fails. */
  Fixed: boolean;
  /** How its ticks fail, from a few after each start. */
  Broken: string;
  /** It does not load without this environment variable. */
  Needs: string;
}

const clocks = kind("clock", { Ticks: 0, ResumedAt: 0 });
const ledgers = kind("ledger", { Applied: 0, Last: 0, Faults: 0, Inputs: 0 });
const items = kind("item", { Text: "" });
const hookLogs = kind("hooks", { Lines: [] as string[] });
const plans = kind("plan", { tick: "", resumed: "" });

const spoiled = "spoiled-by-a-player";
const maxHooks = 256;

function must<T>(entity: T | undefined): T {
  if (entity === undefined) throw new Error("the probe has lost an entity");
  return entity;
}

function note(room: Room, ...words: string[]): void {
  const log = must(hookLogs.get(room, "hooks"));
  log.Lines = [...log.Lines, words.join(" ")].slice(-maxHooks);
}

/** Changes all that a hook can, and then fails. */
function spoil(room: Room, from: string, how: string): void {
  items.spawn(room, spoiled);
  for (const [, item] of items.all(room)) item.Text = spoiled;
  for (const [, ledger] of ledgers.all(room)) ledger.Faults++;
  items.setAudience(room, "vault", "everyone");
  clocks.remove(room, "clock");
  note(room, spoiled);
  room.setProperty(spoiled, "");
  room.setTimer(spoiled, 1);
  room.blob = new TextEncoder().encode(spoiled);
  room.locked = true;
  room.broadcast(spoiled);
  room.emit(spoiled);
  for (const { actor } of room.seats) if (actor !== from) room.kick(actor, spoiled);
  room.close(spoiled);
  if (how === "refuse") throw new Reject("it changed its mind");
  if (how === "overflow") room.blob = new Uint8Array(4 << 20);
  else harm(how);
}

/** Tries what a game may not do, and gives the code of each error. */
function trespass(path: string): Record<string, string> {
  const attempts = {
    read: () => readFileSync(path),
    write: () => writeFileSync(`${path}.copy`, ""),
    program: () => execFileSync(process.execPath, ["--version"]),
    thread: () => new Worker("", { eval: true }),
    stream: () => connect(path).on("error", () => {}),
    datagram: () => createSocket("udp4").bind(0, "127.0.0.1"),
  };
  const outcome = (attempt: () => unknown) => {
    try {
      attempt();
      return "allowed";
    } catch (error) {
      return String((error as NodeJS.ErrnoException).code);
    }
  };
  return Object.fromEntries(Object.entries(attempts).map(([name, attempt]) => [name, outcome(attempt)]));
}

function count(room: Room, actor: string, n: number) {
  const ledger = must(ledgers.get(room, `ledger/${actor}`));
  if (n !== ledger.Last + 1) ledger.Faults++;
  ledger.Applied++;
  ledger.Last = n;
  return ledger;
}

function commandsOf(build: Build, fail: (how: string) => void): Handlers {
  return {
    Count: (room, { actor, body }) => count(room, actor, body.N),
    Request(room, { actor, body }) {
      asks.send(room, body);
      return count(room, actor, body.N);
    },
    Spoil: (room, { actor, body }) => spoil(room, actor, body.How),
    Fail: (_room, { body }) => fail(body.How),
    FailIn(room, { body }) {
      Object.assign(must(plans.get(room, "plan")), body);
    },
    Pad(room, { body }) {
      const before = room.blob.length;
      room.blob = new Uint8Array(body.Bytes).fill(1);
      return before;
    },
    About: () => ({ Label: build.Label, PID: process.pid, Env: { ...process.env } }),
    Trespass: (_room, { body }) => trespass(body),
    Print: (_room, { body }) => console.log(body),
    Promise: (): unknown => Promise.resolve(),
  } as Handlers;
}

export function probe(build: Build): Game {
  if (build.Needs && !process.env[build.Needs]) throw new Error(`${build.Needs} is not set`);
  const fail = build.Fixed ? () => {} : harm;
  const commands = commandsOf(build, fail);
  return defineGame({
    name: build.Name,
    // Version 1 is the Go probe's.
    version: 2,
    reads: { oldest: 1 },
    migrate(_from, state) {
      state.entities = state.entities.filter((entity) => entity.kind !== "faults");
      state.entities.push({ id: "plan", kind: "plan", fields: {}, audience: [] });
    },
    kinds: [clocks, ledgers, items, hookLogs, plans],
    hooks() {
      let age = 0;
      return {
        ...asks.hooks,
        created(room, params) {
          asks.created(room, params);
          clocks.spawn(room, "clock");
          hookLogs.spawn(room, "hooks");
          items.spawn(room, "vault", { Text: "private-to-nobody" }, { audience: [] });
          plans.spawn(room, "plan", {}, { audience: [] });
          note(room, "created");
        },
        resumed(room) {
          fail(must(plans.get(room, "plan")).resumed);
          const clock = must(clocks.get(room, "clock"));
          clock.ResumedAt = clock.Ticks;
          note(room, "resumed");
        },
        admit(room, join) {
          if (join.payload?.Spoil) spoil(room, join.actor, join.payload.Spoil.How);
          asks.admit(room, join);
        },
        joined(room, { actor }) {
          if (!ledgers.get(room, `ledger/${actor}`)) ledgers.spawn(room, `ledger/${actor}`);
          items.spawn(room, `secret/${actor}`, { Text: `private-to-${actor}.` }, { audience: [actor] });
          note(room, "joined", actor);
        },
        left(room, { actor }, reason) {
          items.remove(room, `secret/${actor}`);
          note(room, "left", actor, reason);
          if (reason === "moved") asks.keep(room, { What: "moved", Actor: actor });
        },
        notice: (room, { action, reason }) => note(room, "notice", action, reason),
        commands,
        inputs: {
          poke(room, { actor }) {
            must(ledgers.get(room, `ledger/${actor}`)).Inputs++;
          },
          spoil: (room, { actor }) => spoil(room, actor, "panic"),
          fail: (_room, { body }) => fail(body),
        },
        tick(room) {
          if (build.Broken && ++age > 3) harm(build.Broken);
          fail(must(plans.get(room, "plan")).tick);
          must(clocks.get(room, "clock")).Ticks++;
        },
        closing: (room, why) => ({ Why: why, Ticks: must(clocks.get(room, "clock")).Ticks }),
      };
    },
  });
}
