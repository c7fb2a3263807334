const remembered = 4096;

/** The ids of a session's latest messages. A hook that runs again after a failover sends its own under the same ids. */
export class Heard {
  readonly #ids = new Set<number>();
  /** A set's iterator also reaches what is added after it was made. */
  readonly #oldest = this.#ids.values();

  /** Notes a message's id, and says whether the session has yet to hear it. */
  news(id: number | undefined): boolean {
    if (!id) return true;
    if (this.#ids.has(id)) return false;
    if (this.#ids.add(id).size > remembered) this.#ids.delete(this.#oldest.next().value as number);
    return true;
  }
}
