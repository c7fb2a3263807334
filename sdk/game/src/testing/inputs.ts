import type { Frame, Input } from "../runtime/messages.ts";
import { clientLimits } from "./calls.ts";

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
    this.#waiting.push({ ...frame, seen });
    const isStep = frame.name === step;
    const alike = this.#waiting.filter(({ name }) => (name === step) === isStep);
    const most = Math.max(clientLimits.inputsPerTick, isStep ? Math.floor(tickRate / 4) : 0);
    if (alike.length > most) this.#waiting = this.#waiting.filter((input) => input !== alike[0]);
  }

  /** Takes those before the second step. */
  take(tick: number, { step, window }: Pace): Input[] {
    let steps = 0;
    const second = this.#waiting.findIndex(({ name }) => name === step && ++steps === 2);
    return this.#waiting.splice(0, second < 0 ? Infinity : second).map(({ seen, ...frame }) => {
      if (seen === 0 || window === 0) return { ...frame, lag: 0 };
      this.#seen = Math.max(this.#seen, seen);
      return { ...frame, lag: Math.max(Math.min(tick - this.#seen, window), 1) };
    });
  }
}
