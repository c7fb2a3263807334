import { byteLength, noBytes, Reader, Writer } from "./bytes.ts";
import { checkSize, limits } from "./limits.ts";
import { describe, isPlain, type Plain, partsOf, put } from "./plain.ts";

/** The top three bits of an item's first byte. */
const major = { unsigned: 0, negative: 1, bytes: 2, text: 3, array: 4, map: 5, tag: 6 } as const;
/** Whole first bytes. */
const code = { false: 0xf4, true: 0xf5, null: 0xf6, float16: 0xf9, float32: 0xfa, float64: 0xfb, break: 0xff } as const;
/** The low five bits of an item whose parts run up to a break. */
const indefinite = 31;

export function headSize(n: number): number {
  if (n < 24) return 1;
  if (n < 2 ** 8) return 2;
  if (n < 2 ** 16) return 3;
  return n < 2 ** 32 ? 5 : 9;
}

export function numberSize(n: number): number {
  if (Number.isSafeInteger(n)) return headSize(n < 0 ? -1 - n : n);
  return Math.fround(n) === n ? 5 : 9;
}

function writeHead(out: Writer, type: number, n: number): void {
  const size = headSize(n);
  const at = out.grow(size);
  out.data[at] = (type << 5) | (size === 1 ? n : 24 + (31 - Math.clz32(size - 1)));
  if (size === 2) out.data[at + 1] = n;
  else if (size === 3) out.numbers.setUint16(at + 1, n);
  else if (size === 5) out.numbers.setUint32(at + 1, n);
  else if (size === 9) out.numbers.setBigUint64(at + 1, BigInt(n));
}

function writeNumber(out: Writer, n: number): void {
  if (Number.isSafeInteger(n)) {
    writeHead(out, n < 0 ? major.negative : major.unsigned, n < 0 ? -1 - n : n);
    return;
  }
  const size = numberSize(n);
  const at = out.grow(size);
  out.data[at] = size === 5 ? code.float32 : code.float64;
  if (size === 5) out.numbers.setFloat32(at + 1, n);
  else out.numbers.setFloat64(at + 1, n);
}

function writeBigint(out: Writer, n: bigint): void {
  if (n < -(2n ** 63n) || n >= 2n ** 64n) throw new RangeError(`${n} does not fit in 64 bits`);
  const at = out.grow(9);
  out.data[at] = ((n < 0n ? major.negative : major.unsigned) << 5) | 27;
  out.numbers.setBigUint64(at + 1, n < 0n ? -1n - n : n);
}

/** Writes one item. As in JSON, a field that is undefined is left out, and a Date is text. */
export function write(out: Writer, value: unknown, depth = 0): void {
  if (typeof value === "number") {
    writeNumber(out, value);
  } else if (typeof value === "string") {
    const size = byteLength(value);
    writeHead(out, major.text, size);
    out.text(value, size);
  } else if (typeof value === "boolean") {
    out.byte(value ? code.true : code.false);
  } else if (value === null || value === undefined) {
    out.byte(code.null);
  } else if (typeof value === "bigint") {
    writeBigint(out, value);
  } else if (value instanceof Uint8Array) {
    writeHead(out, major.bytes, value.length);
    out.bytes(value);
  } else if (value instanceof Date) {
    write(out, value.toISOString());
  } else if (depth === limits.nesting) {
    throw new RangeError(`it contains itself, or nests more than ${limits.nesting} deep`);
  } else if (Array.isArray(value)) {
    writeHead(out, major.array, value.length);
    for (const part of value) write(out, part, depth + 1);
  } else if (isPlain(value)) {
    const entries = Object.entries(value).filter(([, part]) => part !== undefined);
    writeHead(out, major.map, entries.length);
    for (const [name, part] of entries) {
      write(out, name);
      write(out, part, depth + 1);
    }
  } else {
    throw new TypeError(`${describe(value)} cannot be sent: use an array or a plain object`);
  }
}

const scratch = new Writer();

/** Encodes an answer, a message, an event or a result. Nothing is no bytes. */
export function encodeBody(what: string, value: unknown, limit: number = limits.gameBody): Uint8Array {
  if (value === undefined || value === null) return noBytes;
  const start = scratch.length;
  try {
    write(scratch, value);
    checkSize("it", scratch.length - start, limit);
    return scratch.data.slice(start, scratch.length);
  } catch (cause) {
    throw new TypeError(`encode ${what}: ${cause instanceof Error ? cause.message : cause}`);
  } finally {
    scratch.length = start;
  }
}

/** Decodes any well-formed item, or no bytes as undefined. An integer from 2^53 on becomes decimal text, and tags are dropped. */
export function decode(data: Uint8Array): unknown {
  return data.length === 0 ? undefined : read(new Reader(data));
}

/** Says where a body has NaN or an infinity, which a host takes from no client and passes to no other room. */
export function notFinite(body: Uint8Array): string | undefined {
  const find = (value: unknown, path: string): string | undefined => {
    if (typeof value === "number" && !Number.isFinite(value)) {
      return `${path ? `field "${path.replace(/^\./, "")}"` : "the value"} must be a finite number, not ${value}`;
    }
    return partsOf(value)
      ?.map(([key, part]) => find(part, Array.isArray(value) ? `${path}[${key}]` : `${path}.${key}`))
      .find(Boolean);
  };
  return find(decode(body), "");
}

const wide = new DataView(new ArrayBuffer(8));

/** Reads the value or the length that a first byte announces. Its bytes are left in `wide`. */
function argument(from: Reader, first: number): number {
  const low = first & 31;
  if (low < 24) return low;
  let n = 0;
  for (let i = 0; i < 1 << (low - 24); i++) {
    const byte = from.byte();
    wide.setUint8(i, byte);
    n = n * 256 + byte;
  }
  return n;
}

/** Reports whether an item of so many parts has another, and moves past its break. */
function more(from: Reader, done: number, count: number): boolean {
  if (count >= 0) return done < count;
  if (from.data[from.at] !== code.break) return true;
  from.skip(1);
  return false;
}

function read(from: Reader): unknown {
  const first = from.byte();
  const n = (first & 31) === indefinite ? -1 : argument(from, first);
  switch (first >> 5) {
    case major.unsigned:
      return Number.isSafeInteger(n) ? n : String(wide.getBigUint64(0));
    case major.negative:
      return Number.isSafeInteger(-1 - n) ? -1 - n : String(-1n - wide.getBigUint64(0));
    case major.bytes:
      return n < 0 ? Uint8Array.from(readList(from, n).flatMap((chunk) => [...(chunk as Uint8Array)])) : from.bytes(n);
    case major.text:
      return n < 0 ? readList(from, n).join("") : from.text(n);
    case major.array:
      return readList(from, n);
    case major.map: {
      const object: Plain = {};
      for (let i = 0; more(from, i, n); i++) put(object, readKey(from), read(from));
      return object;
    }
    case major.tag:
      return read(from);
    default:
      return simple(first, n);
  }
}

/** A key with parts becomes the base64 of its encoding: as JSON, keys within keys would double in size at each level. */
function readKey(from: Reader): string {
  const start = from.at;
  const key = read(from);
  const type = (from.data[start] as number) >> 5;
  if (type < major.bytes || type === major.text || type > major.tag) return String(key);
  const bytes = type === major.bytes ? (key as Uint8Array) : from.data.subarray(start, from.at);
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

function readList(from: Reader, count: number): unknown[] {
  const list: unknown[] = [];
  while (more(from, list.length, count)) list.push(read(from));
  return list;
}

function simple(first: number, bits: number): unknown {
  if (first === code.false || first === code.true) return first === code.true;
  if (first === code.float32) return wide.getFloat32(0);
  if (first === code.float64) return wide.getFloat64(0);
  if (first !== code.float16) return null;
  const sign = bits & 0x8000 ? -1 : 1;
  const exponent = (bits >> 10) & 31;
  const fraction = bits & 1023;
  if (exponent === 31) return fraction ? NaN : sign * Infinity;
  return sign * (exponent === 0 ? fraction * 2 ** -24 : (1024 + fraction) * 2 ** (exponent - 25));
}
