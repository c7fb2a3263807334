import type { Seat } from "../room.ts";

interface Entry {
  readonly seat: Seat;
  /** Rises in the order in which seats were taken. */
  readonly place: number;
}

/** A room's seats. Taking, changing or giving up one costs the same however many there are. */
export class Roster {
  #byActor = new Map<string, Entry>();
  #taken = 0;
  /** Made when it is first read after a change. */
  #list: readonly Seat[] | undefined;
  /** What each seat that the turn has changed was before, in order. */
  readonly #edits: [actor: string, was: Entry | undefined][] = [];

  constructor(seats: readonly Seat[]) {
    for (const seat of seats) this.set(seat);
    this.commit();
  }

  get size(): number {
    return this.#byActor.size;
  }

  get list(): readonly Seat[] {
    this.#list ??= Object.freeze(Array.from(this.#byActor.values(), ({ seat }) => seat));
    return this.#list;
  }

  get(actor: string): Seat | undefined {
    return this.#byActor.get(actor)?.seat;
  }

  /** A new seat goes last. */
  set(seat: Seat): void {
    const was = this.#edit(seat.actor);
    this.#byActor.set(seat.actor, { seat: Object.freeze({ ...seat }), place: was?.place ?? this.#taken++ });
  }

  remove(actor: string): Seat | undefined {
    if (!this.#byActor.has(actor)) return undefined;
    const was = this.#edit(actor);
    this.#byActor.delete(actor);
    return was?.seat;
  }

  #edit(actor: string): Entry | undefined {
    const was = this.#byActor.get(actor);
    this.#edits.push([actor, was]);
    this.#list = undefined;
    return was;
  }

  /** A point to go back to, until the next commit. */
  get mark(): number {
    return this.#edits.length;
  }

  undo(mark: number): void {
    let misplaced = false;
    for (const [actor, was] of this.#edits.splice(mark).reverse()) {
      this.#list = undefined;
      misplaced ||= !this.#byActor.has(actor);
      if (was) this.#byActor.set(actor, was);
      else this.#byActor.delete(actor);
    }
    if (misplaced) this.#byActor = new Map([...this.#byActor].sort(([, a], [, b]) => a.place - b.place));
  }

  commit(): void {
    if (this.#edits.length > 0) this.#edits.length = 0;
  }
}
