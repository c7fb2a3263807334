import type { Frame, Input } from "../runtime/messages.ts";
import { clientLimits } from "./calls.ts";

/** How many steps may wait at a low tick rate. */
const leastSteps = 8;

/** How a host takes a game's inputs. */
export interface Pace {
  /** The name of the stepped input, or empty. */
  readonly step: string;
  readonly tickRate: number;
  /** The most ticks that a game may look back, or 0 if no kind has a position. */
  readonly window: number;
}

/** The inputs of one session that wait for a turn. */
export class Inputs {
  #waiting: (Frame & { seen: number })[] = [];
  /** The latest tick that the player is taken to have seen. */
  #seen = 0;

  get any(): boolean {
    return this.#waiting.length > 0;
  }

  /** `seen` is the tick that the player had on screen, or 0 if it does not say. */
  add(frame: Frame, seen: number, { step, tickRate }: Pace): void {
    const waiting = this.#waiting;
    waiting.push({ ...frame, seen });
    const steps = waiting.flatMap(({ name }, i) => (name === step ? [i] : []));
    const [first = -1, last = -1] = [steps[0], steps.at(-1)];
    // The oldest of too many steps goes with all before it. Of too many other inputs in a row, the oldest goes.
    if (steps.length > Math.max(leastSteps, Math.floor(tickRate / 4))) waiting.splice(0, first + 1);
    else if (waiting.length - 1 - last > clientLimits.inputsPerTick) waiting.splice(last + 1, 1);
  }

  /** Takes those before the second step, up to a tick's limit. */
  take(tick: number, { step, window }: Pace): Input[] {
    let steps = 0;
    const second = this.#waiting.findIndex(({ name }) => name === step && ++steps === 2);
    const count = Math.min(second < 0 ? Infinity : second, clientLimits.inputsPerTick);
    return this.#waiting.splice(0, count).map(({ seen, ...frame }) => {
      if (seen === 0 || window === 0) return { ...frame, lag: 0 };
      this.#seen = Math.max(this.#seen, seen);
      return { ...frame, lag: Math.max(Math.min(tick - this.#seen, window), 1) };
    });
  }
}
