/**
 * Where an entity was before each of its last moves. Each entry is the tick of a move, and then the position that it
 * left. An entity that has never moved has no trail.
 */
export class Trail {
  /** A ring, once it is full. */
  readonly #entries: number[] = [];
  readonly #stride: number;
  readonly #capacity: number;
  #newest: number;

  /** It keeps enough to go back so many ticks. */
  constructor(dimensions: number, ticks: number) {
    this.#stride = 1 + dimensions;
    this.#capacity = (ticks + 1) * this.#stride;
    this.#newest = -this.#stride;
  }

  /** Notes a move from the position that `values` has at `places`. Only a tick's first move counts. */
  note(tick: number, values: readonly unknown[], places: readonly number[]): void {
    const entries = this.#entries;
    if (entries.length > 0 && entries[this.#newest] === tick) return;
    const at = (this.#newest + this.#stride) % this.#capacity;
    entries[at] = tick;
    for (let axis = 0; axis < places.length; axis++) entries[at + 1 + axis] = values[places[axis] as number] as number;
    this.#newest = at;
  }

  /** One coordinate as it was after a tick, which is `latest` if the entity has not moved since. */
  after(tick: number, axis: number, latest: number): number {
    const entries = this.#entries;
    let value = latest;
    for (let back = 0; back < entries.length; back += this.#stride) {
      const at = (this.#newest - back + entries.length) % entries.length;
      if ((entries[at] as number) <= tick) break;
      value = entries[at + 1 + axis] as number;
    }
    return value;
  }
}
