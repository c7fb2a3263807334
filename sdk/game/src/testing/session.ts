import { decode } from "../runtime/cbor.ts";
import type { Message } from "../runtime/messages.ts";
import type { Call, Refusal, Result } from "./calls.ts";
import { Inputs } from "./inputs.ts";
import type { Departure, Entities, Moved, Received, State } from "./model.ts";

interface Remembered {
  id: string;
  tick: number;
}

let lastID = 0;

/** One client's use of a seat. Like a client, it outlives hosts. */
export class Session {
  readonly id = ++lastID;
  readonly actor: string;
  claims: Record<string, unknown> = {};
  connected = true;
  /** What it saw last, while it is not connected. */
  lastView: Entities = new Map();
  refusal: Refusal | undefined;
  /** The latest move that it has been told of, and the id of the last that it followed. */
  moved: Moved | undefined;
  followed = "";
  ended: Departure | undefined;
  readonly calls: Call[] = [];
  /** How many of them the current host has. */
  sent = 0;
  /** Results that came while it was not connected. */
  readonly missed = new Map<Call, Result>();
  inputs = new Inputs();
  /** How far its screen is behind the last tick, in microseconds, once a test has said. */
  behind: number | undefined;
  messages: Received[] = [];
  /** Messages since the last snapshot. */
  unstored: Remembered[] = [];
  /** Messages of discarded play, which are dropped if they come again. */
  #repeats: Remembered[] = [];
  /** The room time up to which play is taken to repeat. A command's messages are repeats however late. */
  #replayEnds = 0;

  constructor(actor: string) {
    this.actor = actor;
  }

  reconnect(): void {
    this.connected = true;
    for (const [call, result] of this.missed) Object.assign(call, result);
    this.missed.clear();
  }

  disconnect(view: Entities): void {
    if (this.connected) this.lastView = view;
    this.connected = false;
  }

  end(view: Entities, reason: Departure["reason"], detail = ""): void {
    this.disconnect(view);
    this.ended ??= { reason, detail };
  }

  /** The cause is that of the work that the message was sent for, or empty. */
  receive({ name, body, audience }: Message, cause: string, { tick, time }: State): void {
    const id = JSON.stringify([cause || body.join(), name, audience]);
    const ofCommand = cause.startsWith("command");
    const repeat = ofCommand || time <= this.#replayEnds ? this.#repeats.findIndex((old) => old.id === id) : -1;
    if (repeat < 0) this.messages.push({ name, body: decode(body) });
    else this.#repeats.splice(repeat, 1);
    this.unstored.push({ id, tick: ofCommand ? Infinity : tick });
  }

  /** Notes that the room has gone back to a tick. */
  expectRepeats(from: number, replayEnds: number): void {
    this.#repeats = [...this.#repeats, ...this.unstored.splice(0)].filter(({ tick }) => tick > from);
    this.#replayEnds = replayEnds;
  }
}
