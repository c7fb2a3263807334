// roomd compiles this package into every build with no npm at hand, so it has no dependencies.

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export const noBytes: Uint8Array = new Uint8Array();

/** The length of text in UTF-8. */
export function byteLength(text: string): number {
  for (let i = 0; i < text.length; i++) {
    if (text.charCodeAt(i) > 127) return encoder.encode(text).length;
  }
  return text.length;
}

export function sameBytes(a: Uint8Array, b: Uint8Array): boolean {
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i]) return false;
  return true;
}

/** A buffer that grows. */
export class Writer {
  data = new Uint8Array(1 << 12);
  numbers = new DataView(this.data.buffer);
  length = 0;

  /** Adds so many bytes, and returns where they begin. It may replace `data` and `numbers`. */
  grow(count: number): number {
    const at = this.length;
    this.length += count;
    if (this.length > this.data.length) {
      const larger = new Uint8Array(2 * this.length);
      larger.set(this.data);
      this.data = larger;
      this.numbers = new DataView(larger.buffer);
    }
    return at;
  }

  byte(value: number): void {
    const at = this.grow(1);
    this.data[at] = value;
  }

  bytes(value: Uint8Array): void {
    const at = this.grow(value.length);
    this.data.set(value, at);
  }

  /** Size is the text's `byteLength`. */
  text(value: string, size: number): void {
    const at = this.grow(size);
    if (size !== value.length || size > 64) encoder.encodeInto(value, this.data.subarray(at));
    else for (let i = 0; i < size; i++) this.data[at + i] = value.charCodeAt(i);
  }
}

/** Recent short strings by hash. The same actors, names and keys come at every tick. */
const recent: string[] = new Array(4096).fill("");

/** A position in some bytes. */
export class Reader {
  readonly data: Uint8Array;
  at = 0;

  constructor(data: Uint8Array) {
    this.data = data;
  }

  /** Moves past some bytes, and returns where they begin. */
  skip(count: number): number {
    if (count > this.data.length - this.at) throw new RangeError("the data is cut short");
    this.at += count;
    return this.at - count;
  }

  byte(): number {
    return this.data[this.skip(1)] as number;
  }

  /** Returns a copy. */
  bytes(count: number): Uint8Array {
    const start = this.skip(count);
    const copy = new Uint8Array(count);
    if (count > 32) copy.set(this.data.subarray(start, this.at));
    else for (let i = 0; i < count; i++) copy[i] = this.data[start + i] as number;
    return copy;
  }

  text(size: number): string {
    const { data } = this;
    const start = this.skip(size);
    if (size > 64) return decoder.decode(data.subarray(start, this.at));
    let hash = size;
    for (let i = start; i < this.at; i++) hash = (Math.imul(hash, 31) + (data[i] as number)) | 0;
    const place = hash & (recent.length - 1);
    const known = recent[place] as string;
    let same = known.length === size;
    for (let i = 0; same && i < size; i++) same = known.charCodeAt(i) === data[start + i] && known.charCodeAt(i) < 128;
    if (same) return known;
    const text = decoder.decode(data.subarray(start, this.at));
    recent[place] = text;
    return text;
  }
}
