import type { Change, Entity, View } from "../view.ts";
import { type Blend, type Shift, shiftBetween, shifted } from "./blend.ts";
import { Playhead } from "./playhead.ts";

/** How many updates wait for a page that draws no frames, as a time at the room's rate. Older ones are applied. */
const maxWaitingMs = 2000;

interface Waiting {
  tick: number;
  changes: readonly Change[];
  /** What moves between the tick before and this one. */
  moves: { from: Entity; shift: Shift }[];
}

/** Plays a session's updates a little after they come. It has no timer or clock. */
export class Interpolation {
  /** What to draw, as of the last `advance`. Only the entries that change are touched. */
  readonly entities: Map<string, Entity>;
  readonly #stepMs: number;
  readonly #blends: ReadonlyMap<string, Blend | undefined>;
  readonly #fixedDelayMs: number | undefined;
  readonly #waiting: Waiting[] = [];
  #playhead: Playhead;
  #newest: View;

  constructor(
    stepMs: number,
    blends: ReadonlyMap<string, Blend | undefined>,
    fixedDelayMs: number | undefined,
    view: View,
    now: number,
  ) {
    this.#stepMs = stepMs;
    this.#blends = blends;
    this.#fixedDelayMs = fixedDelayMs;
    this.#playhead = new Playhead(stepMs, fixedDelayMs, view.tick, now);
    this.#newest = view;
    this.entities = new Map(view.entities);
  }

  get delayMs(): number {
    return this.#playhead.delayMs;
  }

  get epoch(): number {
    return this.#newest.epoch;
  }

  update(view: View, changes: readonly Change[], now: number): void {
    const before = this.#newest;
    this.#newest = view;
    this.#waiting.push({ tick: view.tick, changes, moves: this.#moves(before, view, changes) });
    if (view.epoch !== before.epoch) {
      // The room's clock has stood still, so the old arrivals say nothing of the new.
      const rewound = view.tick < before.tick;
      if (rewound) this.#play(Infinity);
      this.#playhead = new Playhead(this.#stepMs, this.#fixedDelayMs, rewound ? view.tick : this.#playhead.tick, now);
    }
    this.#playhead.arrived(view.tick, now);
    const excess = this.#waiting.at(-1 - Math.max(8, Math.ceil(maxWaitingMs / this.#stepMs)));
    if (excess) {
      this.#play(excess.tick);
      this.#playhead.tick = Math.max(this.#playhead.tick, excess.tick);
    }
  }

  /** Brings `entities` up to now, and returns their tick. */
  advance(now: number): number {
    // A tick with no update changed nothing, so what changes at a tick had its old value at the one before.
    const tick = this.#playhead.advance(now, (this.#waiting[0]?.tick ?? 0) - 1);
    this.#play(tick);
    const next = this.#waiting[0];
    if (next && tick > next.tick - 1) {
      for (const { from, shift } of next.moves) {
        this.entities.set(from.id, { ...from, fields: shifted(from.fields, shift, tick - (next.tick - 1)) });
      }
    }
    return tick;
  }

  #play(tick: number): void {
    for (let next = this.#waiting[0]; next && next.tick <= tick; next = this.#waiting[0]) {
      this.#waiting.shift();
      for (const { op, entity } of next.changes) {
        if (op === "hidden" || op === "removed") this.entities.delete(entity.id);
        else this.entities.set(entity.id, entity);
      }
    }
  }

  #moves(before: View, view: View, changes: readonly Change[]): Waiting["moves"] {
    const fresh = new Set(changes.filter(({ op }) => op === "shown").map(({ entity }) => entity.id));
    return changes.flatMap(({ op, entity: { id, kind } }) => {
      const [from, to, blend] = [before.entities.get(id), view.entities.get(id), this.#blends.get(kind)];
      if (op !== "changed" || fresh.has(id) || !from || !to || !blend) return [];
      const shift = shiftBetween(from.fields, to.fields, blend);
      return shift?.size ? [{ from, shift }] : [];
    });
  }
}
