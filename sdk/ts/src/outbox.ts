import { RoomdError } from "./errors.ts";
import type { EventOf } from "./session.ts";
import { type Body, byteLength, cborSize, same } from "./value.ts";
import type { Request, Result } from "./wire.ts";

/** What one session keeps of commands that are not yet durable, answers included. */
const kept = { commands: 16384, bytes: 16 << 20 };
/** What a room lets wait for a result. */
const pending = { commands: 256, bytes: 1 << 20 };
/** The least time between two resends from the same number. */
const resendPauseMs = 1000;

/** One command and what is known of it. */
export interface Entry {
  readonly seq: number;
  readonly name: string;
  readonly size: number;
  body: Body;
  /** The latest one seen. It is current unless a failover has undone the command since. */
  result?: Result;
  current: boolean;
}

/** Keeps commands until they are durable, and decides which to send. durable <= answered <= applied <= sent <= last. */
export class Outbox {
  durable = 0;
  /** No result up to here is still to come. */
  #answered = 0;
  #applied = 0;
  #sent = 0;
  /** Numbered from durable + 1. */
  #entries: Entry[] = [];
  #bytes = 0;
  /** The room sends a gap for each command after a dropped one, so a repeated gap only schedules one more resend. */
  #resent = { from: 0, at: 0, again: false };

  get #last(): number {
    return this.durable + this.#entries.length;
  }

  get allApplied(): boolean {
    return this.#applied === this.#last;
  }

  add(name: string, body: Body, bodySize: number): Entry {
    const entry = { seq: this.#last + 1, name, body, size: byteLength(name) + bodySize, current: false };
    if (this.#entries.length >= kept.commands || this.#bytes + entry.size > kept.bytes) {
      const held = `${this.#entries.length} commands of ${this.#bytes} bytes are not yet durable`;
      throw new RoomdError("limit", `${held}: the limits are ${kept.commands} and ${kept.bytes}`);
    }
    this.#entries.push(entry);
    this.#bytes += entry.size;
    return entry;
  }

  next(): Request | undefined {
    const entry = this.#entries[this.#sent - this.durable];
    if (!entry || this.#sent - this.#applied >= pending.commands) return undefined;
    const window = this.#entries.slice(this.#applied - this.durable, entry.seq - this.durable);
    if (window.reduce((sum, { size }) => sum + size, 0) > pending.bytes) return undefined;
    this.#sent++;
    return { command: { seq: entry.seq, name: entry.name, body: entry.body, answered: this.#answered } };
  }

  /** Starts again from the number that the room expects. Results from there on belong to a discarded history. */
  enter(expected: number, now: number): void {
    if (expected <= this.durable || expected > this.#last + 1) {
      const made = `${this.#last} were made and ${this.durable} are durable`;
      throw new RoomdError("internal", `the room expects command ${expected}, but ${made}`);
    }
    for (const entry of this.#entries.slice(expected - 1 - this.durable)) entry.current = false;
    this.#answered = Math.min(this.#answered, expected - 1);
    this.#resend(expected, now);
  }

  gap(expected: number, now: number): void {
    if (expected <= this.#applied || expected > this.#sent) return;
    if (expected === this.#resent.from) this.#resent.again = true;
    else this.#resend(expected, now);
  }

  beat(now: number): void {
    const { from, at, again } = this.#resent;
    if (again && this.#applied < from && Math.abs(now - at) >= resendPauseMs) this.#resend(from, now);
  }

  /** Takes a command's result, and returns an event if it is new or has changed. */
  result(result: Result): EventOf<"result"> | undefined {
    const entry = this.#entries[result.seq - this.durable - 1];
    if (!entry || result.seq <= this.#answered) return undefined;
    this.#advance(result.seq);
    const earlier = entry.result;
    this.#bytes += resultSize(result) - resultSize(earlier);
    entry.result = result;
    entry.current = true;
    const { seq, answer = null, rejection = "" } = result;
    if (earlier && same(earlier.answer ?? null, answer) && (earlier.rejection ?? "") === rejection) return undefined;
    return { type: "result", seq, answer, rejection, revised: earlier !== undefined };
  }

  /** Forgets commands up to seq, and reports whether the durable number rose. */
  stored(seq: number): boolean {
    if (seq <= this.durable || seq > this.#last) return false;
    this.#advance(seq);
    for (const entry of this.#entries.splice(0, seq - this.durable)) {
      this.#bytes -= entry.size + resultSize(entry.result);
      entry.body = null;
    }
    this.durable = seq;
    return true;
  }

  #resend(from: number, now: number): void {
    this.#applied = this.#sent = from - 1;
    this.#resent = { from, at: now, again: false };
  }

  #advance(seq: number): void {
    this.#answered = Math.max(this.#answered, seq);
    this.#applied = Math.max(this.#applied, seq);
    this.#sent = Math.max(this.#sent, seq);
  }
}

function resultSize(result: Result | undefined): number {
  return result ? cborSize(result.answer ?? result.rejection ?? null) : 0;
}
