import { byteLength, Reader, Writer } from "../runtime/bytes.ts";

const wire = { varint: 0, fixed64: 1, delimited: 2, fixed32: 5 } as const;

const wide = new DataView(new ArrayBuffer(8));

/** Reads protobuf. Numbers are exact below 2^53. */
export class MessageReader extends Reader {
  #type = 0;

  /** Returns the number of the next field of a message that ends at `end`, or 0 if it has no more. */
  field(end: number): number {
    if (this.at >= end) return 0;
    const tag = this.number();
    this.#type = tag & 7;
    return tag >>> 3;
  }

  number(): number {
    let n = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = this.byte();
      n += (byte & 127) * scale;
      if (byte < 128) return n;
    }
  }

  double(): number {
    const start = this.skip(8);
    for (let i = 0; i < 8; i++) wide.setUint8(i, this.data[start + i] as number);
    return wide.getFloat64(0, true);
  }

  /** A packed list. */
  doubles(): number[] {
    return Array.from({ length: this.number() / 8 }, () => this.double());
  }

  bool(): boolean {
    return this.number() !== 0;
  }

  string(): string {
    return this.text(this.number());
  }

  blob(): Uint8Array {
    return this.bytes(this.number());
  }

  /** Enters a nested message, and returns its end. */
  enter(): number {
    return this.number() + this.at;
  }

  /** Moves past the value of a field that is of no use here. */
  ignore(): void {
    if (this.#type === wire.varint) this.number();
    else this.skip(this.#type === wire.delimited ? this.number() : this.#type === wire.fixed64 ? 8 : 4);
  }
}

/** Writes protobuf. */
export class MessageWriter extends Writer {
  #varint(value: number): void {
    let n = value;
    for (; n > 127; n = Math.floor(n / 128)) this.byte((n % 128) | 128);
    this.byte(n);
  }

  number(field: number, value: number | boolean): void {
    this.#varint((field << 3) | wire.varint);
    this.#varint(Number(value));
  }

  double(field: number, value: number): void {
    this.#varint((field << 3) | wire.fixed64);
    const at = this.grow(8);
    this.numbers.setFloat64(at, value, true);
  }

  string(field: number, value: string): void {
    const size = byteLength(value);
    this.#varint((field << 3) | wire.delimited);
    this.#varint(size);
    this.text(value, size);
  }

  blob(field: number, value: Uint8Array): void {
    this.#varint((field << 3) | wire.delimited);
    this.#varint(value.length);
    this.bytes(value);
  }

  /** Begins a nested message, and returns what `end` takes. */
  begin(field: number): number {
    this.#varint((field << 3) | wire.delimited);
    return this.grow(1) + 1;
  }

  end(start: number): void {
    const size = this.length - start;
    let extra = 0;
    for (let n = size; n > 127; n >>>= 7) extra++;
    if (extra > 0) {
      this.grow(extra);
      this.data.copyWithin(start + extra, start, start + size);
    }
    for (let i = 0; i <= extra; i++) this.data[start - 1 + i] = ((size >>> (7 * i)) & 127) | (i < extra ? 128 : 0);
  }
}
