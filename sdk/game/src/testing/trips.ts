import type { Ask, Tried } from "./errands.ts";

/** One try at an ask. */
export interface Trip {
  readonly ask: Ask;
  /** Whether the asker still waits. One that does not may yet have its effect. */
  wanted(): boolean;
  done(tried: NonNullable<Tried>): void;
}

interface UnderWay {
  readonly trip: Trip;
  due: number;
  /** It has been at the far end. */
  arrived: boolean;
  tried?: Tried;
}

/** Tries on their way out, at the far end, or on their way back. Times are on the wall clock. */
export class Trips {
  /** How long each way takes. */
  delay = 0;
  readonly #list = new Set<UnderWay>();
  readonly #attempt: (ask: Ask) => Tried;

  constructor(attempt: (ask: Ask) => Tried) {
    this.#attempt = attempt;
  }

  send(trip: Trip, now: number): void {
    this.#list.add({ trip, due: now + this.delay, arrived: false });
  }

  next(): number {
    let next = Infinity;
    for (const { due, arrived, tried } of this.#list) if (!arrived || tried !== undefined) next = Math.min(next, due);
    return next;
  }

  /** Reports whether any got further. */
  route(now: number): boolean {
    let moved = false;
    for (const going of [...this.#list]) {
      const { trip, due, arrived, tried } = going;
      if (due > now) continue;
      if (tried !== undefined || (arrived && !trip.wanted())) {
        this.#list.delete(going);
        if (tried !== undefined && trip.wanted()) trip.done(tried);
        moved = true;
        continue;
      }
      Object.assign(going, { arrived: true, tried: this.#attempt(trip.ask) });
      if (going.tried !== undefined) going.due = now + this.delay;
      moved ||= !arrived || going.tried !== undefined;
    }
    return moved;
  }
}
