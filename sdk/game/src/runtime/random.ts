const pool = new Uint32Array(512);
let used = pool.length;

/** A whole number below 2^53, from the system's cryptographic source. */
function bits(): number {
  if (used === pool.length) {
    crypto.getRandomValues(pool);
    used = 0;
  }
  used += 2;
  return ((pool[used - 2] as number) >>> 11) * 2 ** 32 + (pool[used - 1] as number);
}

export function random(): number {
  return bits() / 2 ** 53;
}

export function randomInt(below: number): number {
  if (!Number.isSafeInteger(below) || below < 1)
    throw new RangeError(`randomInt takes a whole number from 1, not ${below}`);
  // The last, partial run of `below` numbers would favour the small ones.
  const fair = 2 ** 53 - (2 ** 53 % below);
  for (;;) {
    const n = bits();
    if (n < fair) return n % below;
  }
}
