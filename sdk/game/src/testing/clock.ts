import type { Driver } from "./driver.ts";
import type { Trips } from "./trips.ts";

/** How often rooms may run with no time passing. */
const maxSpins = 100_000;

/** Runs a cluster's rooms on one simulated wall clock, in microseconds. */
export class Clock {
  now = 0;
  readonly #rooms: readonly Driver[];
  readonly #trips: Trips;
  /** What stopped the rooms. */
  #failure: unknown;

  constructor(rooms: readonly Driver[], trips: Trips) {
    this.#rooms = rooms;
    this.#trips = trips;
  }

  check(): void {
    if (this.#failure) throw this.#failure;
  }

  advance(time: number): void {
    const end = this.now + time;
    this.run(time, () => false);
    this.#goTo(end);
  }

  /** Runs until it is done, or nothing more is due within the time. Of rooms that are due together, the oldest goes first. */
  run(within: number, done: () => boolean): void {
    this.check();
    const end = this.now + within;
    this.#flush();
    for (let spins = 0; !done(); spins++) {
      let [first, next] = [undefined as Driver | undefined, this.#trips.next()];
      for (const room of this.#rooms) {
        const due = Math.max(room.host.next(this.now), this.now);
        if (due < next) [first, next] = [room, due];
      }
      if (next > end) return;
      if (next > this.now) spins = 0;
      if (spins > maxSpins) {
        throw new Error(
          `rooms ran ${maxSpins} times with no time passing: does a timer keep setting itself to 0, or a reply keep asking again?`,
        );
      }
      this.#goTo(next);
      try {
        first?.turn();
      } catch (thrown) {
        this.#failure = thrown;
        throw thrown;
      }
      this.#flush();
    }
  }

  #goTo(now: number): void {
    this.now = now;
    for (const { host } of this.#rooms) host.observe(now);
  }

  /** Stores what is due, and carries requests for as far as they get with no tick. */
  #flush(): void {
    do {
      for (const room of this.#rooms) {
        for (const trip of room.host.dispatch(() => this.now)) this.#trips.send(trip, this.now);
        room.flush();
      }
    } while (this.#trips.route(this.now));
  }
}
