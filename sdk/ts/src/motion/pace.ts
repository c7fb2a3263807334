/** How long the room's buffer must have had a step to spare before the pace slows. */
const windowMs = 1000;
/** Steps that are later than this, or than one step, are skipped and not made up. */
const maxLateMs = 100;
/** Shares of the room's rate. Each is more than two clocks drift apart. */
const hurry = 0.05;
const ease = 0.02;
const maxEase = 0.25;

/** What an update says of the room's buffer of steps. */
export interface Feedback {
  /** How many steps were left waiting. */
  waiting: number;
  /** Whether a tick since the last update took no step. */
  starved: boolean;
  /** How many steps are unconfirmed, which is how long a change of pace takes to show. */
  pending: number;
}

/**
 * Says when to take a step, so that the room's buffer has one to spare at its lowest. The more jitter a link has, the
 * fuller that leaves it at other times.
 */
export class Pace {
  /** When the last step was due, and when the next is. */
  last: number;
  next: number;
  readonly #stepMs: number;
  #speed = 1;
  /** The depths of the last window that no later one has matched or undercut, so the first is the lowest. */
  #lows: { at: number; depth: number }[] = [];

  constructor(stepMs: number, now: number) {
    this.#stepMs = stepMs;
    this.last = this.next = now;
  }

  /** Returns whether a step is due, and if so counts it as taken. */
  take(now: number): boolean {
    if (now < this.next) return false;
    this.last = now - this.next > Math.max(maxLateMs, this.#stepMs) ? now : this.next;
    this.next = this.last + this.#stepMs / this.#speed;
    return true;
  }

  observe({ waiting, starved, pending }: Feedback, now: number): void {
    const depth = starved ? 0 : waiting;
    this.#lows = this.#lows.filter((low) => low.depth < depth && now - low.at < windowMs);
    this.#lows.push({ at: now, depth });
    const lowest = this.#lows[0]?.depth ?? 0;
    if (waiting === 0) this.#speed = 1 + hurry;
    else if (lowest === 0) this.#speed = 1;
    else this.#speed = 1 - Math.min(maxEase, ease + (lowest - 1) / (2 * Math.max(4, pending)));
  }
}
