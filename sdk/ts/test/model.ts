// A room that takes steps as a host does, behind a seeded link, with a real session in front. Time is virtual.

import type { TestContext } from "node:test";
import type { Session } from "../src/index.ts";
import type { Response as Frame, Update } from "../src/wire.ts";
import { connect, open } from "./socket.ts";

export type Ship = { x: number; angle: number; health: number };
export type Move = { dx: number; turn?: number };
type Input = { seq: number; name: string; body: Move; seenTick?: number };

export interface Game {
  contract?: { entities: { ship: Ship }; inputs: { move: { body: Move }; fire: { body: null } } };
}

/** In units a millisecond. */
export const speed = 0.2;

export function step(ship: Ship, { dx, turn = 0 }: Move, stepMs: number): void {
  ship.x += dx * speed * stepMs;
  ship.angle = (ship.angle + turn) % (2 * Math.PI);
}

export const ship = (x = 0): Ship => ({ x, angle: 0, health: 100 });

export interface Options {
  rate?: number;
  rttMs?: number;
  /** Each way takes up to this much more or less. */
  jitterMs?: number;
  /** The room's clock, as a share of the page's. */
  clock?: number;
  seed?: number;
  /** As with `durability: seen`, an update carries the tick and time of the last change. */
  seen?: boolean;
  entered?: object;
}

/** Delivers in order. */
class Pipe {
  blockedUntil = 0;
  queue: { at: number; deliver: () => void }[] = [];

  run(now: number): void {
    while (now >= this.blockedUntil && (this.queue[0]?.at ?? Infinity) <= now) this.queue.shift()?.deliver();
  }
}

export class Model {
  session!: Session<Game>;
  now = 0;
  tick = 100;
  timeMs = 5000;
  rttMs: number;
  jitterMs: number;
  ships = new Map([["me", ship()]]);
  readonly stepMs: number;
  readonly up = new Pipe();
  readonly down = new Pipe();
  /** The game's own work in each turn. */
  onTick = () => {};
  /** Called every 7 ms, which fits no tick rate. */
  onFrame = () => {};
  /** Every input that the page sent, and when. */
  readonly sent: (Input & { at: number })[] = [];
  /** For each tick, how many steps were left waiting, or -1 if it took none. */
  depths: number[] = [];
  /** While it is set, the room ticks and sends nothing, so its next update is a merged one. */
  merging = false;
  readonly #t: TestContext;
  readonly #options: Options;
  #seed: number;
  #receive: (frame: Frame) => void = () => {};
  #epoch = 0;
  #running = true;
  #sinceTick = 0;
  #inputs: Input[] = [];
  #lastInput = 0;
  #toldInput = 0;
  #shown = { tick: 0, timeMs: 0 };
  #handles = 0;
  #told = new Map<Ship, { handle: number; text: string }>();

  private constructor(t: TestContext, options: Options) {
    this.#t = t;
    this.#options = options;
    this.#seed = options.seed ?? 1;
    this.stepMs = 1000 / (options.rate ?? 20);
    this.rttMs = options.rttMs ?? 150;
    this.jitterMs = options.jitterMs ?? 0;
  }

  static async join(t: TestContext, options: Options = {}): Promise<Model> {
    const model = new Model(t, options);
    t.mock.timers.enable({ apis: ["setTimeout", "setInterval", "Date"] });
    // Node's mock never fires a timer that has no delay.
    const later = setTimeout;
    Object.assign(globalThis, { setTimeout: (run: () => void, ms = 0) => later(run, Math.max(1, ms)) });
    performance.now = () => model.now;
    t.after(() => Reflect.deleteProperty(performance, "now"));
    const { socket, joining } = await open(connect(t));
    model.#receive = (frame) => socket.receive(frame);
    socket.onSend = (text) => {
      const { input, ping } = JSON.parse(text);
      if (input) model.sent.push({ ...input, at: model.now });
      model.#carry(model.up, () => (ping ? model.#send({ pong: ping }) : input && model.#queue(input)));
    };
    model.resume("joined");
    while (model.down.queue.length > 0) model.run(1);
    model.session = (await joining) as unknown as Session<Game>;
    return model;
  }

  get me(): Ship {
    return this.ships.get("me") as Ship;
  }

  random(): number {
    this.#seed = (Math.imul(this.#seed, 1664525) + 1013904223) >>> 0;
    return this.#seed / 2 ** 32;
  }

  run(ms: number): void {
    for (const end = this.now + ms; this.now < end; ) {
      this.now++;
      this.#t.mock.timers.tick(1);
      this.up.run(this.now);
      if (this.#running) this.#pass(this.#options.clock ?? 1);
      this.down.run(this.now);
      if (this.now % 7 === 0) this.onFrame();
    }
  }

  /** The page runs nothing for a while. Its timers and frames are then all late. */
  freezePage(ms: number): void {
    for (const end = this.now + ms; this.now < end; this.#pass(1)) this.up.run(++this.now);
    this.#t.mock.timers.setTime(this.now);
  }

  /** The room stops, and the router notices after a while. */
  halt(noticedMs: number): void {
    this.#running = false;
    this.run(noticedMs);
    this.#send({ recovering: {} });
  }

  resume(cause: "joined" | "transfer" | "failover" | "reconnect"): void {
    const rules = { type: { tickRate: this.#options.rate ?? 20 }, steppedInput: "move", maxRewindMs: 500 };
    // A new host knows of no input. It gets those that reach the router from now on, whenever they were sent.
    if (cause === "reconnect") this.up.queue = [];
    else [this.#epoch, this.#lastInput] = [this.#epoch + 1, 0];
    const place = { roomId: "r", actor: "ann", epoch: this.#epoch, nextCommand: 1, cause };
    this.#send({ entered: { ...place, ...rules, ...this.#options.entered } });
    this.#inputs = [];
    this.#told.clear();
    this.#running = true;
    this.#publish(true);
  }

  #carry(pipe: Pipe, deliver: () => void): void {
    pipe.queue.push({ at: this.now + this.rttMs / 2 + this.jitterMs * (2 * this.random() - 1), deliver });
  }

  #send(frame: Frame): void {
    const copy = structuredClone(frame);
    this.#carry(this.down, () => this.#receive(copy));
  }

  get #waiting(): number {
    return this.#inputs.filter(({ name }) => name === "move").length;
  }

  #queue(input: Input): void {
    this.#inputs.push(input);
    if (this.#waiting <= Math.max(8, 250 / this.stepMs)) return;
    const oldest = this.#inputs.find(({ name }) => name === "move");
    this.#inputs = this.#inputs.filter((queued) => queued !== oldest);
  }

  #pass(ms: number): void {
    this.timeMs += ms;
    this.#sinceTick += ms;
    if (this.#sinceTick < this.stepMs) return;
    this.#sinceTick -= this.stepMs;
    this.tick++;
    let stepped = false;
    for (let input = this.#inputs[0]; input && !(stepped && input.name === "move"); input = this.#inputs[0]) {
      this.#inputs.shift();
      this.#lastInput = input.seq;
      if (input.name !== "move") continue;
      stepped = true;
      if (this.me) step(this.me, input.body, this.stepMs);
    }
    this.depths.push(stepped ? this.#waiting : -1);
    this.onTick();
    if (!this.merging) this.#publish(false);
  }

  /** Another object under the same id is an entity that was removed and spawned again. */
  #publish(full: boolean): void {
    const update: Required<Pick<Update, "removed" | "shown" | "patched">> = { removed: [], shown: [], patched: [] };
    const before = this.#told;
    this.#told = new Map();
    for (const [id, fields] of this.ships) {
      const [old, text] = [before.get(fields), JSON.stringify(fields)];
      const handle = old?.handle ?? ++this.#handles;
      if (!old) update.shown.push({ handle, id, kind: "ship", fields });
      else if (old.text !== text) update.patched.push({ handle, fields });
      this.#told.set(fields, { handle, text });
    }
    for (const [fields, { handle }] of before) if (!this.#told.has(fields)) update.removed.push(handle);
    const changed = full || Object.values(update).flat().length > 0;
    if (!changed && this.#toldInput === this.#lastInput) return;
    this.#toldInput = this.#lastInput;
    if (changed || !this.#options.seen) this.#shown = { tick: this.tick, timeMs: Math.floor(this.timeMs) };
    const head = { ...this.#shown, lastInput: this.#lastInput };
    this.#send({ update: { ...update, ...head, full, waitingSteps: this.#waiting } });
  }
}

/** Records a number at each frame. The function that it returns gives its changes from frame to frame since it was last called. */
export function track(model: Model, read: () => number | undefined): () => { min: number; max: number } {
  let last: number | undefined;
  let range = { min: Infinity, max: -Infinity };
  model.onFrame = () => {
    const value = read();
    if (value !== undefined && last !== undefined) {
      range = { min: Math.min(range.min, value - last), max: Math.max(range.max, value - last) };
    }
    last = value;
  };
  return () => {
    const result = range;
    range = { min: Infinity, max: -Infinity };
    return result;
  };
}

export function within(what: string, value: number | undefined, low: number, high: number): void {
  if (value !== undefined && value >= low && value <= high) return;
  throw new Error(`${what} is ${value}, and should be from ${low} to ${high}`);
}
