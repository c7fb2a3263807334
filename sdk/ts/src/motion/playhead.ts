/** Arrivals are summed up in spans of this length, and forgotten after the memory's. */
const spanMs = 500;
const memoryMs = 4000;
/** What the delay has beyond one tick and the measured jitter. */
const marginMs = 10;
const maxJitterMs = 500;
/** The playhead closes its distance to where it should be at this pace, but within a share of the room's speed. */
const settleMs = 500;
const maxSkew = 0.1;
/** Further behind than this, or than two ticks, it jumps. */
const maxBehindMs = 250;

/**
 * The tick to draw, with its fraction. It follows the arrival of updates, never passes the newest, and never goes back.
 * An update's transit is its arrival less its tick's time: the two clocks share no zero, so only differences count.
 */
export class Playhead {
  tick: number;
  readonly #stepMs: number;
  readonly #fixedDelayMs: number | undefined;
  #newest: number;
  #at: number;
  #spans: { start: number; fastest: number; slowest: number }[] = [];
  /** The transit of an update that nothing held up. */
  #transit = -Infinity;
  #jitterMs = 0;

  constructor(stepMs: number, fixedDelayMs: number | undefined, tick: number, now: number) {
    this.#stepMs = stepMs;
    this.#fixedDelayMs = fixedDelayMs;
    this.tick = this.#newest = tick;
    this.#at = now;
  }

  /** How far it aims to be behind an update that has just come, with nothing to hold it up. */
  get delayMs(): number {
    return this.#fixedDelayMs ?? this.#stepMs + this.#jitterMs + marginMs;
  }

  arrived(tick: number, now: number): void {
    // With `durability: seen`, an update that only confirms inputs repeats the tick of the last change.
    if (tick === this.#newest) return;
    this.#newest = tick;
    const transit = now - tick * this.#stepMs;
    this.#spans = this.#spans.filter(({ start }) => now - start < memoryMs);
    const span = this.#spans.at(-1);
    if (span && now - span.start < spanMs) {
      span.fastest = Math.min(span.fastest, transit);
      span.slowest = Math.max(span.slowest, transit);
    } else {
      this.#spans.push({ start: now, fastest: transit, slowest: transit });
    }
    // One stall spoils one span, and is no reason for more delay. What shows in two is taken to last.
    this.#transit = secondLargest(this.#spans.map(({ fastest }) => fastest));
    this.#jitterMs = Math.min(maxJitterMs, secondLargest(this.#spans.map(({ slowest }) => slowest)) - this.#transit);
  }

  /** Moves on to now, and returns the tick. Nothing changes up to `stillUntil`, so a jump that far cannot be seen. */
  advance(now: number, stillUntil: number): number {
    const elapsed = now - this.#at;
    this.#at = now;
    const aim = (now - this.#transit - this.delayMs) / this.#stepMs;
    const steady = this.tick + elapsed / this.#stepMs;
    const skew = Math.max(-maxSkew, Math.min(maxSkew, ((aim - steady) * this.#stepMs) / settleMs));
    let tick = steady + (skew * elapsed) / this.#stepMs;
    const behindMs = (Math.min(aim, this.#newest) - tick) * this.#stepMs;
    // After a long wait for a frame, `steady` may be far past the aim.
    if (behindMs > Math.max(maxBehindMs, 2 * this.#stepMs) || elapsed > settleMs) tick = aim;
    this.tick = Math.min(this.#newest, Math.max(this.tick, tick, Math.min(aim, stillUntil)));
    return this.tick;
  }
}

function secondLargest(values: number[]): number {
  values.sort((a, b) => b - a);
  return values[1] ?? values[0] ?? 0;
}
