import type { Value } from "../value.ts";
import { type Blend, type Fields, type Shift, shiftBetween, shifted } from "./blend.ts";
import { Pace } from "./pace.ts";

/** In this time a correction's offset falls to 1/e of itself. */
const fadeMs = 100;
/** Numbers that differ by less than this share of their size, or of 1, are the same. It covers 32-bit floats. */
const tolerance = 1e-6;
const none: Shift = new Map();

/** What an update says of the player's steps. */
export interface Confirmation {
  tick: number;
  lastInput: number;
  waiting: number;
}

/** A step that was sent, and when it was due. */
export interface SentStep {
  seq: number;
  body: Value;
  at: number;
}

/** One entity, as it will be once the room has applied the steps that were sent. It has no timer or clock. */
export class Prediction {
  corrections = 0;
  snaps = 0;
  readonly #stepMs: number;
  readonly #step: (fields: Fields, body: Value, stepMs: number) => void;
  readonly #blend: Blend;
  /** The fields that can be mispredicted: the smoothed ones, and those that a step has changed. */
  readonly #stepped: Set<string>;
  #pace: Pace;
  #pending: SentStep[] = [];
  /** Steps from before a resume that are thought lost, until the room confirms an input after `#resumedAfter`. */
  #doubtful: SentStep[] = [];
  #resumedAfter = 0;
  /** The last tick that confirmed a step, and how many more were confirmed by updates that repeated it. */
  #tick = 0;
  #takenSince = 0;
  #fields: Fields | undefined;
  /** The last step's move, which is drawn from `at` until `until`. */
  #stride = { shift: none, at: 0, until: 0 };
  /** What corrections had yet to fade at a moment. */
  #offset = { shift: none, at: 0 };

  constructor(stepMs: number, step: (fields: Fields, body: Value, stepMs: number) => void, blend: Blend, now: number) {
    this.#stepMs = stepMs;
    this.#step = step;
    this.#blend = blend;
    this.#stepped = new Set([...(blend.linear ?? []), ...(blend.angles ?? [])]);
    this.#pace = new Pace(stepMs, now);
  }

  get pending(): number {
    return this.#pending.length;
  }

  /** The unconfirmed steps, for another prediction's `adopt`. */
  get steps(): readonly SentStep[] {
    return this.#pending;
  }

  /** A second's worth. */
  get #maxPending(): number {
    return Math.max(8, Math.round(1000 / this.#stepMs));
  }

  /** When to call `due` next. */
  get next(): number {
    return this.#pace.next;
  }

  /** Returns whether to send a step now. With too many unconfirmed, its turn is skipped. */
  due(now: number): boolean {
    return this.#pace.take(now) && this.pending < this.#maxPending;
  }

  /** Applies the step that was due. */
  sent(seq: number, body: Value): void {
    this.#pending.push({ seq, body, at: this.#pace.last });
    const before = this.#fields;
    if (!before) return;
    this.#fields = this.#apply(before, body);
    const shift = shiftBetween(before, this.#fields, this.#blend) ?? none;
    this.#stride = { shift, at: this.#pace.last, until: this.#pace.next };
  }

  /** Forgets the steps that an update reflects. Call `rebase` next. */
  confirm({ tick, lastInput, waiting }: Confirmation, now: number): void {
    // Inputs arrive in order, so once one has reached the new host, so will all that followed it.
    if (lastInput > this.#resumedAfter) this.#pending.unshift(...this.#doubtful.splice(0));
    const before = this.pending;
    this.#pending = this.#pending.filter(({ seq }) => seq > lastInput);
    const taken = before - this.pending;
    // Until the first step has reached the room, an empty buffer says nothing of the pace.
    if (taken > 0) {
      this.#takenSince += taken;
      this.#pace.observe({ waiting, starved: tick - this.#tick > this.#takenSince, pending: this.pending }, now);
      if (tick !== this.#tick) [this.#tick, this.#takenSince] = [tick, 0];
    }
  }

  /** Takes steps after `lastInput` as unconfirmed. All may be lost, so it leaves room for one that would show that. */
  adopt(steps: readonly SentStep[], lastInput: number): void {
    this.#pending = steps.filter(({ seq }) => seq > lastInput).slice(1 - this.#maxPending);
  }

  /**
   * Keeps, at a resume, the steps since a moment: those of the last round trip reach the router when it has a host again.
   * What is drawn stays until `rebase`.
   */
  restart(lastInput: number, since: number): void {
    const steps = this.#pending;
    const recent = steps.filter(({ at }) => at >= since);
    this.adopt(recent, lastInput);
    this.#doubtful = steps.slice(0, steps.length - this.pending);
    this.#resumedAfter = lastInput;
    this.#tick = this.#takenSince = 0;
    this.#pace = new Pace(this.#stepMs, this.#pace.next);
  }

  /** Replays the unconfirmed steps over the room's fields. `fresh` says that they are not those of the same entity. */
  rebase(confirmed: Fields | undefined, fresh: boolean, now: number): void {
    const before = this.#fields;
    const after = confirmed && this.#pending.reduce((fields, { body }) => this.#apply(fields, body), confirmed);
    this.#fields = after;
    const wrong = before && after && !fresh && [...this.#stepped].some((name) => !this.#agree(name, before, after));
    const error = before && after && !fresh ? shiftBetween(after, before, this.#blend) : undefined;
    if (wrong) this.corrections++;
    if (!error) {
      if (wrong) this.snaps++;
      this.#stride.shift = this.#offset.shift = none;
      return;
    }
    const shift = new Map(error);
    const left = this.#fade(now);
    for (const [name, amount] of this.#offset.shift) shift.set(name, (shift.get(name) ?? 0) + amount * left);
    this.#offset = { shift, at: now };
  }

  /** Returns what to draw. A step starts to show at once, and is spread over the time until the next. */
  draw(now: number): Fields | undefined {
    if (!this.#fields) return undefined;
    const { shift, at, until } = this.#stride;
    const toGo = now < until ? (until - now) / (until - at) : 0;
    return shifted(shifted(this.#fields, shift, -toGo), this.#offset.shift, this.#fade(now));
  }

  #fade(now: number): number {
    return Math.exp((this.#offset.at - now) / fadeMs);
  }

  #agree(name: string, a: Fields, b: Fields): boolean {
    if (near(a[name], b[name])) return true;
    const turn = this.#blend.angles?.includes(name) && shiftBetween(a, b, { angles: [name] })?.get(name);
    return near(turn, 0);
  }

  #apply(before: Fields, body: Value): Fields {
    const after = clone(before);
    this.#step(after, clone(body), this.#stepMs);
    for (const name of Object.keys(after)) if (!near(before[name], after[name])) this.#stepped.add(name);
    return after;
  }
}

function clone<T>(value: T): T {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(clone) as T;
  return Object.fromEntries(Object.entries(value).map(([name, part]) => [name, clone(part)])) as T;
}

function near(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (typeof a === "number" && typeof b === "number") return Math.abs(a - b) <= tolerance * Math.max(1, Math.abs(a));
  if (typeof a !== "object" || typeof b !== "object" || !a || !b) return false;
  return Object.keys({ ...a, ...b }).every((name) => near(Reflect.get(a, name), Reflect.get(b, name)));
}
