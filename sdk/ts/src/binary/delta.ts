// The one place that knows how Update.changed is encoded.

import type { Update } from "../wire.ts";
import { Reader } from "./cbor.ts";
import type { BinaryUpdate } from "./frames.ts";

/** Turns one connection's updates into their JSON form, in which fields have names. */
export class Expander {
  /** The field names of each entity in view, by handle. */
  readonly #names = new Map<number, string[]>();

  expand({ shown = [], changed = [], ...update }: BinaryUpdate): Update {
    if (update.full) this.#names.clear();
    for (const handle of [...(update.removed ?? []), ...(update.hidden ?? [])]) this.#names.delete(handle);
    for (const { handle = 0, fields = [] } of shown) {
      const names = fields.map(({ name }) => name);
      this.#names.set(handle, names);
    }
    return {
      ...update,
      shown: shown.map(({ fields = [], ...entity }) => ({
        ...entity,
        fields: Object.fromEntries(fields.map(({ name, value = null }) => [name, value])),
      })),
      patched: changed.flatMap((data) => [...this.#patches(new Reader(data))]),
    };
  }

  /** Each change is a handle, a mask of fields, and those fields' values, lowest bit first. */
  *#patches(reader: Reader) {
    while (!reader.done) {
      const handle = Number(reader.unsigned());
      const mask = reader.unsigned();
      const names = this.#names.get(handle);
      if (!names || mask >> BigInt(names.length)) throw new Error(`handle ${handle} has no fields to fit mask ${mask}`);
      const changed = names.filter((_, bit) => (mask >> BigInt(bit)) & 1n);
      yield { handle, fields: Object.fromEntries(changed.map((name) => [name, reader.value()])) };
    }
  }
}
