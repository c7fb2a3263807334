import type { Plain } from "./plain.ts";
import type { EntityRecord } from "./world.ts";

type Step = IteratorResult<[string, Plain], undefined>;

/**
 * Goes through the entities that are in a list when it is made, as a generator would. V8 inlines this into a loop and
 * allocates nothing, where a generator allocates for each entity and takes several times as long.
 */
export class Walk {
  readonly #records: readonly EntityRecord[];
  #end: number;
  #at = 0;

  constructor(records: readonly EntityRecord[]) {
    this.#records = records;
    this.#end = records.length;
  }

  next(): Step {
    let record: EntityRecord | undefined;
    while (!record && this.#at < this.#end) {
      record = this.#records[this.#at++];
      if (record?.removed) record = undefined;
    }
    return { done: !record, value: record && [record.id, record.live] } as Step;
  }

  return(): Step {
    this.#end = 0;
    return { done: true, value: undefined };
  }

  throw(error: unknown): never {
    this.#end = 0;
    throw error;
  }
}

// What all iterators inherit: Symbol.iterator, and helpers such as `map` where Node has them.
Object.setPrototypeOf(Walk.prototype, Object.getPrototypeOf(Object.getPrototypeOf([].values())));
