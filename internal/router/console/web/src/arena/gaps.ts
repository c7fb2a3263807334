/** The least serious first. A stall is a silence after which the same connection goes on. */
const causes = ["stall", "reconnect", "transfer", "failover"] as const;

export type Cause = (typeof causes)[number];

/** An interruption, as this player saw it. */
export interface Gap {
  number: number;
  cause: Cause;
  /** The time in it without updates. */
  pauseMs: number;
  ticksLost: number;
}

const keptGaps = 4;
/** Updates come every tick, so a silence this long is an interruption, whether or not the session reports one. */
const stallMs = 1000;
/** How long play must go on for an interruption to be over. A process that was frozen first sends what it had queued. */
const steadyMs = 1000;

/** Measures interruptions from the times of a session's updates. */
export class Gaps {
  /** Newest first. */
  list: Gap[] = [];
  private cause: Cause | undefined;
  private last: { tick: number; at: number };
  private endedAt = -Infinity;
  private hidden = false;

  constructor(tick: number, at: number) {
    this.last = { tick, at };
  }

  stalled(at: number): boolean {
    return !this.hidden && at - this.last.at >= stallMs;
  }

  /** Records that the page is hidden. It then sends few inputs, and may get few updates. */
  hide(): void {
    this.hidden = true;
  }

  resumed(cause: Cause): void {
    this.cause = worse(cause, this.cause);
  }

  updated(tick: number, at: number): void {
    const cause = this.cause ?? (this.stalled(at) && "stall");
    if (cause) {
      const continued = this.last.at - this.endedAt < steadyMs ? this.list.shift() : undefined;
      const gap = {
        number: (this.list[0]?.number ?? 0) + 1,
        cause: worse(cause, continued?.cause),
        pauseMs: at - this.last.at + (continued?.pauseMs ?? 0),
        ticksLost: Math.max(0, this.last.tick - tick) + (continued?.ticksLost ?? 0),
      };
      [this.list, this.endedAt] = [[gap, ...this.list].slice(0, keptGaps), at];
    }
    [this.cause, this.last, this.hidden] = [undefined, { tick, at }, false];
  }
}

const worse = (a: Cause, b: Cause = a): Cause => (causes.indexOf(a) > causes.indexOf(b) ? a : b);
