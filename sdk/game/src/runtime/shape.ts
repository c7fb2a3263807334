import { byteLength } from "./bytes.ts";
import { headSize, numberSize } from "./cbor.ts";
import { limits } from "./limits.ts";
import { clone, describe, isPlain, put } from "./plain.ts";

/** What a field may hold. Its type is the word that a snapshot's fingerprint stores. */
export interface Shape {
  readonly type: "number" | "string" | "bool" | "bytes" | "list" | "map by string" | "struct" | "any";
  readonly initial: unknown;
  /** Of a struct. */
  readonly members?: ReadonlyMap<string, Shape>;
}

export const anything: Shape = { type: "any", initial: null };

/** A value that its field cannot store. The path is filled in on the way out. */
export class Misfit extends Error {
  readonly path: string[] = [];
}

/** The shape of a default, which `measure` has accepted. */
export function shapeOf(value: unknown): Shape {
  if (value === undefined) throw new Misfit("has no default: for a field that may be empty, give null");
  const initial = clone(value);
  if (typeof value === "number") return { type: "number", initial };
  if (typeof value === "string") return { type: "string", initial };
  if (typeof value === "boolean") return { type: "bool", initial };
  if (value instanceof Uint8Array) return { type: "bytes", initial };
  if (Array.isArray(value)) return { type: "list", initial };
  if (!isPlain(value)) return anything;
  const members = new Map(Object.entries(value).map(([name, part]) => [name, within(name, () => shapeOf(part))]));
  return members.size > 0 ? { type: "struct", initial, members } : { type: "map by string", initial };
}

function within<T>(step: string | number, run: () => T): T {
  try {
    return run();
  } catch (error) {
    if (error instanceof Misfit) error.path.unshift(String(step));
    throw error;
  }
}

/** Records the type of the value at a path, and of all that is declared within it. */
export function fingerprint(shape: Shape, path: string, into: Map<string, string>): void {
  if (path !== "") into.set(path, shape.type);
  for (const [name, member] of shape.members ?? []) {
    const step = /[.["]/.test(name) ? JSON.stringify(name) : name;
    fingerprint(member, path === "" ? step : `${path}.${step}`, into);
  }
}

/** Gives a stored struct the defaults of the members that it lacks. */
export function fill(value: unknown, shape: Shape): void {
  if (!isPlain(value)) return;
  for (const [name, member] of shape.members ?? []) {
    if (Object.hasOwn(value, name)) fill(value[name], member);
    else put(value, name, clone(member.initial));
  }
}

function expect(value: unknown, shape: Shape, type: Shape["type"]): void {
  if (shape.type !== type && shape !== anything) {
    throw new Misfit(`is ${describe(value)}, and its default is ${describe(shape.initial)}`);
  }
}

/** Returns a value's size in CBOR. It throws a Misfit unless the value would come back from a snapshot as it is. */
export function measure(value: unknown, shape: Shape, depth = 0): number {
  if (typeof value === "number") {
    expect(value, shape, "number");
    return numberSize(value);
  }
  if (typeof value === "string" || value instanceof Uint8Array) {
    expect(value, shape, typeof value === "string" ? "string" : "bytes");
    const size = typeof value === "string" ? byteLength(value) : value.length;
    return headSize(size) + size;
  }
  if (typeof value === "boolean" || value === null) {
    expect(value, shape, value === null ? "any" : "bool");
    return 1;
  }
  if (depth >= limits.nesting) throw new Misfit(`contains itself, or nests more than ${limits.nesting} deep`);
  if (Array.isArray(value)) {
    expect(value, shape, "list");
    let size = headSize(value.length);
    for (let i = 0; i < value.length; i++) size += within(i, () => measure(value[i], anything, depth + 1));
    return size;
  }
  if (!isPlain(value)) {
    throw new Misfit(
      `is ${describe(value)}, which cannot be stored: use null, numbers, strings, arrays and plain objects`,
    );
  }
  if (!shape.members) expect(value, shape, "map by string");
  for (const name of shape.members?.keys() ?? []) {
    // A getter on a class would not be stored.
    if (value[name] === undefined || !Object.hasOwn(value, name)) {
      throw new Misfit(`lacks ${JSON.stringify(name)}, which its default has`);
    }
  }
  let [count, size] = [0, 0];
  for (const [name, part] of Object.entries(value)) {
    if (part === undefined) continue;
    const member = shape.members ? shape.members.get(name) : anything;
    if (!member)
      throw new Misfit(
        `has ${JSON.stringify(name)}, which its default lacks: a field that takes any key has the default {}`,
      );
    size += measure(name, anything) + within(name, () => measure(part, member, depth + 1));
    count++;
  }
  return headSize(count) + size;
}
