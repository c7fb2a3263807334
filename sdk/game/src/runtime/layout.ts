import { byteLength } from "./bytes.ts";
import { checkText, limits } from "./limits.ts";
import type { Traits } from "./messages.ts";
import { clone, describe, isPlain, type Plain } from "./plain.ts";
import { matches } from "./shadow.ts";
import { anything, fingerprint, Misfit, measure, type Shape, shapeOf } from "./shape.ts";
import { traitsOf } from "./traits.ts";

/** Bytes that framing adds to an entity and to a field in a snapshot, at most. */
const overhead = { entity: 16, field: 8 };

/** A kind's fields, in a fixed order. */
export class Layout {
  readonly name: string;
  readonly shape: Shape;
  readonly names: readonly string[];
  readonly shapes: readonly Shape[];
  readonly fingerprint = new Map<string, string>();
  readonly traits: Traits;
  /** The indexes of the position's fields. */
  readonly places: readonly number[];
  /** What an entity counts toward the limit on state, beside its id, audience and values. */
  readonly size: number;
  /** Makes an entity from its values. */
  readonly make: (values: unknown[]) => Plain;
  /** Copies an entity, and all that it holds. */
  readonly copy: (live: Plain) => Plain;
  /** Reports whether an entity may differ from its fields' shadows. */
  readonly touched: (live: Plain, shadows: unknown[]) => boolean;

  constructor(name: string, defaults: object, options: unknown) {
    this.name = checkText("a kind's name", name);
    if (!isPlain(defaults))
      throw new TypeError(`kind "${name}": its defaults are ${describe(defaults)}, not an object`);
    try {
      measure(defaults, anything, -1);
      this.shape = shapeOf(defaults);
    } catch (error) {
      throw explain(error, `kind "${name}"`, []);
    }
    this.names = Object.keys(defaults);
    this.shapes = [...(this.shape.members?.values() ?? [])];
    if (this.names.length > limits.fields) {
      throw new RangeError(
        `kind "${name}" has ${this.names.length} fields: the limit is ${limits.fields}, so group some in an object`,
      );
    }
    this.size = overhead.entity + byteLength(name);
    for (const field of this.names) this.size += overhead.field + byteLength(checkText("a field's name", field));
    fingerprint(this.shape, "", this.fingerprint);
    this.traits = traitsOf(name, this.shape, options);
    this.places = this.traits.position.map((field) => this.names.indexOf(field));

    // Code that names each field runs several times faster than a loop over names, and this runs for every entity at every tick.
    const keys = this.names.map((field) => `[${JSON.stringify(field)}]`);
    const differences = keys.map((key, i) =>
      typeof this.shapes[i]?.initial === "object"
        ? `!matches(live${key}, shadows[${i}], true)`
        : `live${key} !== shadows[${i}]`,
    );
    this.touched = new Function("matches", `return (live, shadows) => ${differences.join(" || ") || "false"}`)(matches);
    this.copy = new Function("clone", `return (live) => ({ ${keys.map((key) => `${key}: clone(live${key})`)} })`)(
      clone,
    );
    // Sealing makes a misspelt field throw, where it would otherwise be lost in a failover.
    this.make = new Function(`return (values) => Object.seal({ ${keys.map((key, i) => `${key}: values[${i}]`)} })`)();
  }

  /** Makes an entity from copies of some fields, and defaults for the rest. */
  build(id: string, fields: Plain): Plain {
    for (const name of Object.keys(fields)) {
      if (!this.shape.members?.has(name)) throw new TypeError(`${this.#label(id)}: its kind has no field "${name}"`);
    }
    return this.make(
      this.names.map((name, i) => {
        const given = Object.hasOwn(fields, name) ? fields[name] : undefined;
        if (given === undefined) return clone(this.shapes[i]?.initial);
        this.measure(id, i, given);
        return clone(given);
      }),
    );
  }

  /** Checks a value of one field, and returns its size. */
  measure(id: string, field: number, value: unknown): number {
    try {
      return measure(value, this.shapes[field] as Shape);
    } catch (error) {
      throw explain(error, this.#label(id), [this.names[field] as string]);
    }
  }

  #label(id: string): string {
    return `${this.name} ${JSON.stringify(id.slice(0, 80))}`;
  }
}

function explain(error: unknown, subject: string, path: string[]): unknown {
  if (!(error instanceof Misfit)) return error;
  return new TypeError(`${subject}: field "${[...path, ...error.path].slice(0, 8).join(".")}" ${error.message}`);
}
