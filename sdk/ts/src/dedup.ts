import type { Message } from "./wire.ts";

const remembered = 4096;

/** What a session remembers of its latest messages, to drop those that a failover repeats. */
export class MessageDedup {
  readonly #ring: { id: number; tick: number; epoch: number }[] = [];
  #count = 0;

  /** Notes a message, and returns false if it repeats one of an earlier epoch. */
  isNew({ id = 0, tick = 0, repeatsFrom }: Message, epoch: number): boolean {
    const repeated = repeatsFrom
      ? this.#ring.findIndex((old) => old.id === id && old.epoch < epoch && old.tick >= repeatsFrom)
      : -1;
    this.#ring[repeated < 0 ? this.#count++ % remembered : repeated] = { id, tick, epoch };
    return repeated < 0;
  }
}
