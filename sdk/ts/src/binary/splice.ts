import { joinBytes } from "../parts.ts";
import type { Reader } from "./cbor.ts";

/** Reads an array that repeats an offset, a count and bytes, and applies each three to the result of those before. */
export function splice(old: Uint8Array, reader: Reader): Uint8Array {
  const length = reader.arrayLength();
  if (length % 3 !== 0) throw new Error(`its splices have ${length} parts, which is no multiple of three`);
  // The value so far is the pieces, which have `size` bytes, and then the rest.
  const pieces: Uint8Array[] = [];
  let size = 0;
  let rest = old;
  for (let left = length; left > 0; left -= 3) {
    const [offset, count, bytes] = [Number(reader.unsigned()), Number(reader.unsigned()), reader.bytes()];
    if (offset + count > size + rest.length) {
      throw new Error(`a splice of ${count} bytes at ${offset} passes the end of its ${size + rest.length} bytes`);
    }
    if (offset < size) throw new Error(`a splice at ${offset} starts before the last one ends, at ${size}`);
    pieces.push(rest.subarray(0, offset - size), bytes);
    rest = rest.subarray(offset - size + count);
    size = offset + bytes.length;
  }
  return joinBytes([...pieces, rest]);
}
