// Runs the scenarios of test/scenarios, at the repository's root, in the kit. That package's doc explains them.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import type { Unchecked } from "../src/hooks.ts";
import * as sdk from "../src/index.ts";
import {
  loadRoom,
  Refusal,
  type Result,
  type TestPlayer,
  type TestRoom,
  testRoom,
  Unreachable,
} from "../src/testing/index.ts";
import { buildsOn, freshThing, words } from "./scripted.ts";
import { shared, sharedFolder, sharedText } from "./shared.ts";

interface Step extends Record<string, unknown> {
  do?: [verb: string, ...args: Unchecked[]];
  in?: string;
  error?: string;
}

const builds = buildsOn(sdk);
const build = (name: string) => builds[name] ?? assert.fail(`there is no build ${name}`);

const aQueue = { room: "queue", type: "roomd.queue" };

class Run {
  readonly #type: object;
  #room!: TestRoom<Unchecked>;
  readonly #queued: Record<string, Result[]> = {};
  /** By room, at the last look. */
  readonly #logged: Record<string, string[]> = {};
  /** Of the backend, since the last look. */
  readonly #calls: unknown[] = [];

  constructor(changes: object) {
    const entries = Object.entries({ ...shared<object>("type.yaml"), ...changes });
    const camelCase = (key: string) => key.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
    this.#type = Object.fromEntries(entries.map(([key, value]) => [camelCase(key), value]));
  }

  check({ in: id, ...step }: Step, where: string): void {
    const first = this.#room;
    if (id) this.#room = first.cluster.room(id);
    this.#check(step, where);
    if (id) this.#room = first;
  }

  #check({ do: [verb, ...args] = [""], error = "", ...wanted }: Step, where: string): void {
    if (!this.#room && verb !== "create" && verb !== "load") this.#act("create", []);
    let answer: unknown;
    let thrown = "";
    try {
      answer = verb && this.#act(verb, args);
    } catch (failure) {
      thrown = failure instanceof Refusal ? `${failure.code}: ${failure.message}` : String(failure);
    }
    assert.ok(error ? thrown.includes(error) : !thrown, `${where}: the error is "${thrown}", want "${error}"`);
    for (const [key, want] of Object.entries(this.#room ? { faults: [], ...wanted } : wanted)) {
      const got = plain(key === "answer" ? answer : this.#observe(key, want));
      assert.deepEqual(got, plain(want), `${where}: ${key} is ${JSON.stringify(got)}, want ${JSON.stringify(want)}`);
    }
  }

  #act(verb: string, args: Unchecked[]): unknown {
    const room = this.#room;
    const [first, ...rest] = args;
    const verbs: Record<string, () => unknown> = {
      create: () => (this.#room = testRoom(build("first"), { ...first, type: this.#type, allowFaults: true })),
      load: () => (this.#room = loadRoom(build(first), sharedText("exported.json"))),
      join: () => room.join(first, rest[0]),
      backend: () => room.command("do", args),
      step: () => room.step(first),
      advance: () => room.advance(first),
      failover: () => room.failover(),
      transfer: () => room.transfer(),
      upgrade: () => room.upgrade(build(first)),
      close: () => room.close(),
      bank: () =>
        room.cluster.backend("bank", ({ from, name, body }) => {
          this.#calls.push([from.room, name, body]);
          if (first === "refuses") throw new sdk.Reject("no funds");
          if (first === "is down") throw new Unreachable();
          return body;
        }),
      delay: () => room.cluster.setDelay(first),
      noHost: () => room.cluster.setNoHost(first),
      reserve: () =>
        room.reserve(
          first.map((actor: string) => ({ actor, payload: rest[0] })),
          { from: aQueue },
        ),
      fromRoom: () => room.commandFrom(aQueue, "do", args),
      follow: () => room.player(first).follow(),
      command: () => room.player(first).command("do", rest),
      rawCommand: () => room.player(first).command(rest[0], rest[1]),
      queue: () => (this.#queued[first] = [...(this.#queued[first] ?? []), room.player(first).queue("do", rest)]),
      input: () => room.player(first).input("do", rest),
      rawInput: () => room.player(first).input(rest[0], rest[1]),
      stepInput: () => room.player(first).input("step", rest),
      seesBehind: () => room.player(first).seesBehind(rest[0]),
      drop: () => room.player(first).drop(),
      return: () => room.player(first).return(),
      leave: () => room.player(first).leave(),
    };
    return (verbs[verb] ?? assert.fail(`there is no verb ${verb}`))();
  }

  #observe(key: string, want: unknown): unknown {
    const room = this.#room;
    const byActor = (look: (player: TestPlayer<Unchecked>) => unknown) => () =>
      Object.fromEntries(Object.keys(want as object).map((actor) => [actor, look(room.player(actor)) ?? null]));
    const outcome = ({ done, answer, rejection }: Result) =>
      !done ? "pending" : rejection ? `rejected: ${rejection}` : answer;
    const keys: Record<string, () => unknown> = {
      things: () => thingsIn(room),
      score: () => room.get("score", "score"),
      log: () => this.#newLines(),
      calls: () => this.#calls.splice(0),
      rooms: () => room.cluster.rooms().map(({ id }) => id),
      moving: byActor(({ moving }) => moving?.roomId),
      clock: () => [room.tick, Math.floor(room.now)],
      seats: () => room.seats.map((seat) => seat.actor),
      values: () => [room.properties, room.locked, new TextDecoder().decode(room.blob)],
      ending: () => room.ending && [room.ending.reason, room.ending.detail, room.ending.result],
      events: () => room.events.map(({ name, body }) => [name, body]),
      faults: () =>
        room.faults().map((f) => words(f.actor || "backend", f.input && "input", f.unreadable && "unreadable")),
      views: byActor(thingsIn),
      near: byActor((player) => [...player.all("ship").keys()].sort()),
      ships: byActor((player) => Object.fromEntries(player.all("ship"))),
      ended: byActor(({ ended }) => ended && [ended.reason, ended.detail]),
      messages: byActor((player) => player.messages().map(({ name, body }) => [name, body])),
      results: byActor(({ actor }) => (this.#queued[actor] ?? []).map(outcome)),
    };
    return (keys[key] ?? assert.fail(`there is no key ${key}`))();
  }

  #newLines(): string[] {
    const old = this.#logged[this.#room.id] ?? [];
    const lines: string[] = this.#room.get("note", "log").lines;
    this.#logged[this.#room.id] = lines;
    const first = lines.findIndex((line, i) => line !== old[i]);
    return first < 0 ? [] : lines.slice(first);
  }
}

/** Leaves out fields that are as they were at the spawn. */
function thingsIn(view: Pick<TestRoom<Unchecked>, "all">): object {
  const changed = ([name, value]: [string, unknown]) => !isDeepStrictEqual(value, Reflect.get(freshThing, name));
  const trimmed = (fields: object) => Object.fromEntries(Object.entries(fields).filter(changed));
  return Object.fromEntries(Array.from(view.all("thing"), ([id, fields]) => [id, trimmed(fields)]));
}

/** A value as JSON has it, with long text as $ and its length. */
function plain(value: unknown): unknown {
  const shorten = (_: string, part: unknown) =>
    typeof part === "string" && part.length > 100 ? `$${part.length}` : part;
  return JSON.parse(JSON.stringify(value ?? null, shorten));
}

for (const file of readdirSync(new URL("scenarios", sharedFolder))) {
  for (const { name, type = {}, steps } of shared<{ name: string; type?: object; steps: Step[] }[]>(
    `scenarios/${file}`,
  )) {
    test(name, () => {
      const run = new Run(type);
      for (const [n, step] of steps.entries()) run.check(step, `${file}, step ${n + 1}`);
    });
  }
}
