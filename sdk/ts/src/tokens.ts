import { messageOf, RoomdError } from "./errors.ts";
import { bounded, within } from "./wait.ts";

/** How long before its expiry a token is renewed, unless that is more than half of its life. */
const renewAheadMs = 30_000;
const sourceTimeoutMs = 10_000;

export type TokenSource = (signal: AbortSignal) => string | Promise<string>;

/**
 * Keeps a client's current token. The device's clock may be days out, so a token's life is timed from its arrival,
 * and only a router decides that it has expired.
 */
export class Tokens {
  readonly #source: TokenSource | undefined;
  readonly #life: AbortSignal;
  #token: string;
  /** On the clock of `performance.now()`. */
  #renewAt = Infinity;
  #renewal: Promise<void> | undefined;

  constructor(fixed: string | undefined, source: TokenSource | undefined, life: AbortSignal) {
    this.#token = fixed ?? "";
    this.#source = source;
    this.#life = life;
  }

  get renewable(): boolean {
    return this.#source !== undefined;
  }

  /** Returns the token to send. `refused` is one that a router refused as expired. */
  async get(refused: string | undefined): Promise<string> {
    if (!this.#source) return checked(this.#token);
    const held = this.#token !== "" && this.#token !== refused;
    if (held && performance.now() < this.#renewAt) return this.#token;
    this.#renewal ??= this.#renew(this.#source).finally(() => {
      this.#renewal = undefined;
    });
    await this.#renewal.catch((error) => {
      if (!held) throw error;
    });
    return this.#token;
  }

  async #renew(source: TokenSource): Promise<void> {
    const old = this.#token;
    try {
      const ask = (signal: AbortSignal) => within(signal, Promise.resolve(source(signal)));
      this.#token = checked(await bounded([this.#life], sourceTimeoutMs, ask));
    } catch (cause) {
      const { code, retryable } = cause instanceof RoomdError ? cause : new RoomdError("unavailable", "");
      throw new RoomdError(code, `get a token: ${messageOf(cause)}`, { retryable, cause });
    }
    // The same token again keeps its renewal time.
    if (this.#token === old) return;
    const lifeMs = lifeMsOf(this.#token);
    this.#renewAt = performance.now() + lifeMs - Math.min(renewAheadMs, lifeMs / 2);
  }
}

/** Refuses what cannot travel in a header. */
function checked(token: unknown): string {
  if (typeof token === "string" && /^[ -~]+$/.test(token.trim())) return token.trim();
  throw new RoomdError("bad_token", "the token is empty or holds characters that no token has");
}

/** Reads a JWT without checking it. One that cannot be read has no claims, and a router will say what is wrong with it. */
export function claimsOf(token: string): Record<string, unknown> {
  try {
    const bytes = atob((token.split(".")[1] ?? "").replaceAll("-", "+").replaceAll("_", "/"));
    return { ...JSON.parse(new TextDecoder().decode(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0)))) };
  } catch {
    return {};
  }
}

function lifeMsOf(token: string): number {
  const { iat, exp } = claimsOf(token);
  return typeof iat === "number" && typeof exp === "number" ? (exp - iat) * 1000 : Infinity;
}
