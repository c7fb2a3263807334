import { decode } from "../runtime/cbor.ts";
import type { Frame, Message } from "../runtime/messages.ts";
import type { Call, Refusal } from "./calls.ts";
import type { Departure, Entities, Received } from "./model.ts";

/** One client's use of a seat. Like a client, it outlives hosts. */
export class Session {
  readonly actor: string;
  connected = true;
  /** What it saw last, while it is not connected. */
  lastView: Entities = new Map();
  refusal: Refusal | undefined;
  ended: Departure | undefined;
  readonly calls: Call[] = [];
  /** How many of them the current host has. */
  sent = 0;
  inputs: Frame[] = [];
  messages: Received[] = [];
  /** What identifies each message since the last snapshot. */
  unstored: string[] = [];
  /** Messages of discarded play, which are dropped if they come again by that room time. */
  #repeats: { id: string; until: number }[] = [];

  constructor(actor: string) {
    this.actor = actor;
  }

  disconnect(view: Entities): void {
    if (this.connected) this.lastView = new Map(view);
    this.connected = false;
  }

  end(view: Entities, reason: Departure["reason"], detail = ""): void {
    this.disconnect(view);
    this.ended ??= { reason, detail };
  }

  /** The cause names the command or the timer that the message was sent for, and is otherwise empty. */
  receive({ name, body, audience }: Message, cause: string, time: number): void {
    const id = JSON.stringify([cause || body.join(), name, audience]);
    const repeat = this.#repeats.findIndex(
      (old) => old.id === id && (old.until >= time || cause.startsWith("command")),
    );
    if (repeat < 0) this.messages.push({ name, body: decode(body) });
    else this.#repeats.splice(repeat, 1);
    this.unstored.push(id);
  }

  expectRepeats(until: number): void {
    for (const id of this.unstored.splice(0)) this.#repeats.push({ id, until });
  }
}
