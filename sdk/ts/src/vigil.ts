/** The time between looks. */
export const lookMs = 125;
/** How long a session that expects frames waits for one before it pings. */
export const quietMs = 250;
/** The least time that a ping has before another router is tried. */
export const patienceMs = 500;
/** That time for a session with nothing at stake. A queue has thousands, which would all move at once. */
const idlePatienceMs = 2000;
/** The most that a round trip counts as. One that spans a suspension would take long to forget. */
const longestTripMs = 1300;

/**
 * Decides when a session's router has been silent for too long.
 * It counts looks, not time, so a suspended page or a long frame blames no router.
 */
export class Vigil {
  /** Whether there has been play since the last early ping. */
  expects = false;
  /** Since the last frame, but no more than quietMs of it from before the ping. */
  #silentMs = 0;
  /** Whether a ping has been due since the last frame. */
  #asked = false;
  /** The slowest of recent round trips. */
  #slowestMs = 0;

  /** Starts the wait for an answer. A new connection is itself a question. */
  ask(): void {
    this.#silentMs = quietMs;
    this.#asked = true;
  }

  heard(): void {
    // The next look may come at once.
    this.#silentMs = -lookMs;
    this.#asked = false;
  }

  measured(rttMs: number): void {
    this.#slowestMs = Math.max(Math.min(rttMs, longestTripMs), this.#slowestMs * 0.75);
  }

  /** Takes a ping between two looks, of which the next may come at once. */
  pinged(): void {
    if (!this.#asked) this.#silentMs = Math.min(this.#silentMs, quietMs - lookMs);
    this.#asked = true;
  }

  /** Returns what to do now, if anything. A session is hurried if its player would notice a pause. */
  look(hurried: boolean, tickRate: number): "ping" | "overdue" | undefined {
    this.#silentMs += lookMs;
    if (!this.#asked) {
      if (!this.expects || !hurried || this.#silentMs < Math.max(quietMs, tickRate && 2000 / tickRate)) return;
      this.expects = false;
      this.ask();
      return "ping";
    }
    const waitMs = Math.max(hurried ? patienceMs : idlePatienceMs, 3 * this.#slowestMs);
    if (this.#silentMs < quietMs + waitMs) return;
    // The silence counts as a round trip, so a session that moves in vain is slower to move again.
    this.#silentMs = quietMs;
    this.#slowestMs = Math.min(waitMs, longestTripMs);
    return "overdue";
  }
}
