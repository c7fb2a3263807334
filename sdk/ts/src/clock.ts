/** How fast an estimate gives way to updates that come later than it expects, as a share of the time that passes. */
const drift = 0.02;
/** An update that is later than this shows that the room's clock stood still. */
const pauseMs = 1000;

/** Estimates a room's clock from the updates that were quickest to arrive. Each `now` is the page's own time. */
export class RoomClock {
  /** The room's time less the page's, but for the time that an update takes to arrive. */
  #offset = 0;
  #updatedAt = 0;
  #timeMs = 0;
  #running = false;
  #reading = 0;
  #rtt: { ms: number; at: number } | undefined;

  /** Takes the latest round trip, which is 0 until there is one. A slow one is believed only by degrees. */
  measured(rttMs: number, now: number): void {
    if (this.#rtt) this.#rtt = { ms: Math.min(rttMs, this.#rtt.ms + 2 * drift * (now - this.#rtt.at)), at: now };
    else if (rttMs > 0) this.#rtt = { ms: rttMs, at: now };
  }

  update(timeMs: number, now: number): void {
    // With `durability: seen`, an update that only confirms inputs repeats the time of the last change.
    if (this.#running && timeMs === this.#timeMs) return;
    this.#timeMs = timeMs;
    const offset = timeMs - now;
    if (!this.#running || offset < this.#offset - pauseMs) {
      this.#offset = offset;
      this.#reading = timeMs;
    }
    this.#offset = Math.max(offset, this.#offset - drift * (now - this.#updatedAt));
    this.#updatedAt = now;
    this.#running = true;
  }

  /** Holds the reading until the next update. */
  stop(now: number): void {
    this.read(now);
    this.#running = false;
  }

  read(now: number): number {
    if (this.#running) this.#reading = Math.max(this.#reading, now + this.#offset + (this.#rtt?.ms ?? 0) / 2);
    return this.#reading;
  }
}
