const numbers = [0, 1, -1, 23, 24, 255, 256, -257, 65536, 2 ** 32, 2 ** 53 - 1, -(2 ** 53), 0.5, 0.1, NaN, -Infinity];
const others = [null, true, false, "", "é", "🎲", "\ufeffmarked", "long ".repeat(60)];
const keys = ["a", "b", "c", "7", "2", "", "__proto__", "constructor", "toString", "length", "ключ"];

/** Random choices that a seed repeats. */
export class Seeded {
  readonly name: string;
  #state: number;

  constructor(seed: number) {
    this.name = `seed ${seed}`;
    this.#state = Math.imul(seed, 0x9e3779b9) || 1;
  }

  below(n: number): number {
    this.#state ^= this.#state << 13;
    this.#state ^= this.#state >>> 17;
    this.#state ^= this.#state << 5;
    return (this.#state >>> 0) % n;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)] as T;
  }

  key(): string {
    return this.pick(keys);
  }

  /** Any data that a field can hold. */
  value(depth: number): unknown {
    const parts = <T>(make: () => T) => Array.from({ length: this.below(4) }, make);
    return this.pick([
      () => this.pick(numbers),
      () => this.pick(others),
      () => Uint8Array.from(parts(() => this.below(256))),
      ...(depth === 0
        ? []
        : [
            () => parts(() => this.value(depth - 1)),
            () => Object.fromEntries(parts(() => [this.key(), this.value(depth - 1)])),
          ]),
    ])();
  }
}

export function seeds(count: number): Seeded[] {
  return Array.from({ length: count }, (_, n) => new Seeded(n + 1));
}
