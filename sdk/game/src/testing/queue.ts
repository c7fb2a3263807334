import type { Happening, Outcome, TurnEvent } from "../runtime/messages.ts";
import type { HeldSeat } from "./model.ts";

/** Something that the game must handle before the host acts on it. */
export interface Work {
  /** With none, it only keeps its place in the queue. */
  events: Happening[];
  seat?: HeldSeat | undefined;
  /** Names it in a way that play before and after a failover agree on. */
  cause?: string;
  /** It is settled even if the room closes first. */
  outlivesGame?: boolean;
  settle?(outcome: Outcome | undefined): void;
}

/** Work in order. A game may leave some of a turn's events for its next. */
export class Queue {
  #lastID = 0;
  #unsent: Work[] = [];
  #sent: (Work & { lastID: number })[] = [];

  get busy(): boolean {
    return this.#unsent.length + this.#sent.length > 0;
  }

  add(work: Work): void {
    this.#unsent.push(work);
  }

  withdraw(seat: HeldSeat): void {
    this.#unsent = this.#unsent.filter((work) => work.seat !== seat);
  }

  /** Empties the queue of a room whose game runs no more. */
  recall(): void {
    for (const work of [...this.#sent.splice(0), ...this.#unsent.splice(0)])
      if (work.outlivesGame) work.settle?.(undefined);
  }

  send(): TurnEvent[] {
    return this.#unsent.splice(0).flatMap((work) => {
      const events = work.events.map((event) => ({ ...event, id: ++this.#lastID, failed: false }));
      this.#sent.push({ ...work, lastID: this.#lastID });
      return events;
    });
  }

  causeOf(event: number): string {
    return (event > 0 && this.#sent.find((work) => work.lastID === event)?.cause) || "";
  }

  settle(handled: number, outcomes: Outcome[]): void {
    const byEvent = new Map(outcomes.map((outcome) => [outcome.event, outcome]));
    const done = this.#sent.filter((work) => work.lastID <= handled);
    this.#sent = this.#sent.slice(done.length);
    for (const work of done) work.settle?.(byEvent.get(work.lastID));
  }
}
