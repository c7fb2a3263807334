import { type Token, Tokenizer, Type } from "cborg";
import { base64, type Value } from "../value.ts";

/** Reads a sequence of CBOR items, and gives each as the JSON transport would. */
export class Reader {
  readonly #data: Uint8Array;
  readonly #tokens: Tokenizer;

  constructor(data: Uint8Array) {
    this.#data = data;
    this.#tokens = new Tokenizer(data, { allowBigInt: true, coerceUndefinedToNull: true, strictUtf8: false });
  }

  get done(): boolean {
    return this.#tokens.done();
  }

  unsigned(): bigint {
    const token = this.#next();
    if (token.type !== Type.uint) throw new Error(`expected an unsigned integer, and found ${token.type.name}`);
    return BigInt(token.value);
  }

  value(): Value {
    return this.#value(this.#next());
  }

  #next(): Token {
    if (this.done) throw new Error("a CBOR item is cut short");
    return this.#tokens.next();
  }

  #value({ type, value }: Token): Value {
    switch (type) {
      case Type.uint:
      case Type.negint:
        return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
      case Type.float:
        return Number.isFinite(value) ? value : String(value);
      case Type.bytes:
        return base64(value);
      case Type.array:
        return this.#parts(value, (first) => this.#value(first));
      case Type.map:
        return Object.fromEntries(this.#parts(value, (first, start) => [this.#key(first, start), this.value()]));
      case Type.tag:
        return this.value();
      default:
        return value;
    }
  }

  /** The count of a list whose length is not given is Infinity. */
  #parts<T>(count: number, read: (first: Token, start: number) => T): T[] {
    const parts: T[] = [];
    while (parts.length < count) {
      const start = this.#tokens.pos();
      const first = this.#next();
      if (first.type === Type.break) break;
      parts.push(read(first, start));
    }
    return parts;
  }

  #key(first: Token, start: number): string {
    const key = this.#value(first);
    return first.type.terminal ? String(key) : base64(this.#data.subarray(start, this.#tokens.pos()));
  }
}
