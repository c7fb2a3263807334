import { sameBytes } from "./bytes.ts";
import { isPlain, type Plain, put } from "./plain.ts";

/**
 * An array or an object as it was. It remembers the object itself too, so that undoing a change leaves valid whatever
 * referred to it. The shadow of any other value is that value.
 */
class Shadow {
  readonly live: object;
  /** Of an object. */
  readonly keys: string[] | undefined;
  readonly parts: unknown[] | Uint8Array;

  constructor(live: object) {
    this.live = live;
    if (live instanceof Uint8Array) {
      this.parts = new Uint8Array(live);
    } else if (Array.isArray(live)) {
      this.parts = live.map(shadowOf);
    } else {
      this.keys = Object.keys(live);
      this.parts = Object.values(live).map(shadowOf);
    }
  }
}

export function shadowOf(value: unknown): unknown {
  return typeof value === "object" && value !== null ? new Shadow(value) : value;
}

/** Reports whether a value is as its shadow has it and, with `inPlace`, is also made of the same objects. */
export function matches(value: unknown, shadow: unknown, inPlace: boolean): boolean {
  if (!(shadow instanceof Shadow)) return value === shadow || Object.is(value, shadow);
  if (inPlace && value !== shadow.live) return false;
  const { keys, parts } = shadow;
  if (parts instanceof Uint8Array) return value instanceof Uint8Array && sameBytes(value, parts);
  if (!keys) {
    if (!Array.isArray(value) || value.length !== parts.length) return false;
    for (let i = 0; i < parts.length; i++) if (!matches(value[i], parts[i], inPlace)) return false;
    return true;
  }
  if (value !== shadow.live && !isPlain(value)) return false;
  let i = 0;
  for (const key in value as Plain) {
    if (!Object.hasOwn(value as Plain, key)) continue;
    if (key !== keys[i] || !matches((value as Plain)[key], parts[i++], inPlace)) return false;
  }
  return i === keys.length;
}

/** Returns the value that a shadow was made from, as it was then. */
export function restore(shadow: unknown): unknown {
  if (!(shadow instanceof Shadow)) return shadow;
  const { live, keys, parts } = shadow;
  // What has not changed may be a frozen constant.
  if (matches(live, shadow, true)) return live;
  if (parts instanceof Uint8Array) {
    // A view is empty once its WebAssembly memory has grown.
    if ((live as Uint8Array).length !== parts.length) return parts.slice();
    (live as Uint8Array).set(parts);
    return live;
  }
  const values = parts.map(restore);
  if (matches(live, shadow, true)) return live;
  try {
    overwrite(live, keys, values);
    if (!keys || Object.keys(live).length === keys.length) return live;
  } catch {
    // The game has frozen or sealed it since, and it must be replaced.
  }
  return keys ? overwrite({}, keys, values) : values;
}

function overwrite(target: object, keys: string[] | undefined, values: unknown[]): object {
  if (!keys) return Object.assign(target, values, { length: values.length });
  for (const key of Object.keys(target)) Reflect.deleteProperty(target, key);
  for (const [i, key] of keys.entries()) put(target as Plain, key, values[i]);
  return target;
}
