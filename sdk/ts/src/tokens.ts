import { messageOf, RoomdError } from "./errors.ts";
import { bounded, within } from "./wait.ts";

/** How long before its expiry a token is renewed, unless that is more than half of its life. */
const renewAheadMs = 30_000;
const sourceTimeoutMs = 10_000;

export type TokenSource = (signal: AbortSignal) => string | Promise<string>;

/** Keeps a client's current token. */
export class Tokens {
  readonly #source: TokenSource | undefined;
  readonly #life: AbortSignal;
  #token: string;
  #renewAt = Infinity;
  #expires = Infinity;
  #renewal: Promise<void> | undefined;

  constructor(fixed: string | undefined, source: TokenSource | undefined, life: AbortSignal) {
    this.#token = fixed ?? "";
    this.#source = source;
    this.#life = life;
  }

  get renewable(): boolean {
    return this.#source !== undefined;
  }

  /** Returns the token to send. `refused` is one that a router called expired. */
  async get(refused: string | undefined): Promise<string> {
    if (!this.#source) return checked(this.#token);
    const held = this.#token !== "" && this.#token !== refused;
    if (held && Date.now() < this.#renewAt) return this.#token;
    this.#renewal ??= this.#renew(this.#source).finally(() => {
      this.#renewal = undefined;
    });
    await this.#renewal.catch((error) => {
      if (!held || Date.now() > this.#expires) throw error;
    });
    return this.#token;
  }

  async #renew(source: TokenSource): Promise<void> {
    try {
      const ask = (signal: AbortSignal) => within(signal, Promise.resolve(source(signal)));
      this.#token = checked(await bounded([this.#life], sourceTimeoutMs, ask));
    } catch (cause) {
      const { code, retryable } = cause instanceof RoomdError ? cause : new RoomdError("unavailable", "");
      throw new RoomdError(code, `get a token: ${messageOf(cause)}`, { retryable, cause });
    }
    this.#expires = expiryOf(this.#token);
    this.#renewAt = this.#expires - Math.min(renewAheadMs, (this.#expires - Date.now()) / 2);
  }
}

/** Refuses what cannot travel in a header. */
function checked(token: unknown): string {
  if (typeof token === "string" && /^[ -~]+$/.test(token.trim())) return token.trim();
  throw new RoomdError("bad_token", "the token is empty or holds characters that no token has");
}

function expiryOf(token: string): number {
  try {
    const { exp } = JSON.parse(atob((token.split(".")[1] ?? "").replaceAll("-", "+").replaceAll("_", "/")));
    return typeof exp === "number" ? exp * 1000 : Infinity;
  } catch {
    return Infinity; // The router will say what is wrong with it.
  }
}
