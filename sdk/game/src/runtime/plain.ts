/** An object that is only its own enumerable fields. */
export type Plain = Record<string, unknown>;

/** An instance of a class counts, such as a physics engine's vector. A Map, a Date or a promise does not. */
export function isPlain(value: unknown): value is Plain {
  return Object.prototype.toString.call(value) === "[object Object]";
}

/** Sets a field whose name may come from a player. */
export function put(object: Plain, name: string, value: unknown): void {
  if (name !== "__proto__") object[name] = value;
  else Object.defineProperty(object, name, { value, enumerable: true, writable: true, configurable: true });
}

/** Copies data that is known to be plain, and so holds no cycle. */
export function clone(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(clone);
  if (value instanceof Uint8Array) return new Uint8Array(value);
  const copy: Plain = {};
  for (const [name, part] of Object.entries(value)) put(copy, name, clone(part));
  return copy;
}

/** Names a value's type for an error, as in "a Map". */
export function describe(value: unknown): string {
  if (value === null || value === undefined) return String(value);
  const tag = Object.prototype.toString.call(value).slice("[object ".length, -1);
  const name = typeof value === "object" && tag !== "Object" && tag !== "Array" ? tag : tag.toLowerCase();
  return `${/^[aeio]/i.test(name) ? "an" : "a"} ${name}`;
}

export function partsOf(value: unknown): [key: string, part: unknown][] | undefined {
  return Array.isArray(value) || isPlain(value) ? Object.entries(value) : undefined;
}
