const remembered = 4096;

/** The ids of a session's latest messages. A hook that runs again after a failover sends its own under the same ids. */
export class Heard {
  /** The epoch in which each id was first heard. */
  readonly #epochs = new Map<number, number>();
  /** A map's iterator also reaches what is added after it was made. */
  readonly #oldest = this.#epochs.keys();

  /** Notes a message's id, and returns false if an earlier epoch sent it. */
  news(id: number | undefined, epoch: number): boolean {
    if (!id) return true;
    if (this.#epochs.has(id)) return this.#epochs.get(id) === epoch;
    if (this.#epochs.set(id, epoch).size > remembered) this.#epochs.delete(this.#oldest.next().value as number);
    return true;
  }
}
