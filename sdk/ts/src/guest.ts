import { request } from "./caller.ts";
import { RoomdError } from "./errors.ts";
import { unlessSilent } from "./overtake.ts";
import type { Cluster } from "./retry.ts";
import { claimsOf } from "./tokens.ts";

/** Where a guest's credential is kept. `localStorage` and `sessionStorage` fit, and so does a store that answers later. */
export interface GuestStorage {
  getItem(key: string): string | null | undefined | Promise<string | null | undefined>;
  setItem(key: string, value: string): unknown;
}

interface Identity {
  actor: string;
  token: string;
  credential: string;
}

/** What a page has, where it has it. Node has a `localStorage` that warns when it is touched, and no `window`. */
interface Page {
  localStorage?: GuestStorage;
  location?: { origin: string };
  navigator?: {
    locks?: { request<T>(name: string, options: { signal: AbortSignal }, work: () => Promise<T>): Promise<T> };
  };
}

export const page = (): Page | undefined => (globalThis as { window?: Page }).window;

/** Supplies one guest's tokens. It gives up an identity only once a router has refused its credential. */
export class Guest {
  /** One for each router, so that the guest outlasts a change to their list, and no other cluster gets its credential. */
  readonly #keys: readonly string[];
  readonly #storage: GuestStorage | undefined;
  readonly #cluster: Cluster;
  #credential: string | undefined;

  constructor(cluster: Cluster, storage: GuestStorage | undefined) {
    this.#keys = cluster.routers.map((router) => `roomd.guest ${router}`);
    this.#storage = storage;
    this.#cluster = cluster;
  }

  /** Tabs take turns, so that the second finds the guest that the first made. Only secure pages have locks. */
  async token(signal: AbortSignal): Promise<string> {
    let turn: Promise<string> | undefined;
    const take = () => (turn ??= this.#token(signal));
    const locks = page()?.navigator?.locks;
    // A page whose storage is blocked is refused locks too.
    await locks?.request(this.#keys[0] as string, { signal }, take).catch(() => signal.throwIfAborted());
    return take();
  }

  async #token(signal: AbortSignal): Promise<string> {
    const held = this.#credential ?? (await this.#load());
    let identity = await this.#renew(held, signal);
    if (!identity) {
      const fresh = await this.#signIn(undefined, signal);
      const rival = await this.#load(); // another tab may have stored one meanwhile
      identity = (rival !== held && (await this.#renew(rival, signal))) || fresh;
      await this.#save(identity.credential);
    } else {
      const stored = await this.#load();
      // If another tab's guest is stored, this one lasts until the page goes.
      if (!stored || claimsOf(stored).sub === identity.actor) await this.#save(identity.credential);
    }
    this.#credential = identity.credential;
    return identity.token;
  }

  /** Asks the current router once. The call that needs the token retries through the others. */
  async #signIn(credential: string | undefined, signal: AbortSignal): Promise<Identity> {
    const router = this.#cluster.routers[this.#cluster.current] as string;
    return unlessSilent(this.#cluster, router, signal, async (asking) =>
      (await request(`${router}/v1/guests`, undefined, JSON.stringify({ credential }), asking)).json(),
    );
  }

  /** Returns nothing if the credential is of no use. */
  async #renew(credential: string | undefined, signal: AbortSignal): Promise<Identity | undefined> {
    try {
      return credential ? await this.#signIn(credential, signal) : undefined;
    } catch (error) {
      if (error instanceof RoomdError && (error.code === "bad_token" || error.code === "token_expired")) return;
      throw error;
    }
  }

  async #load(): Promise<string | undefined> {
    try {
      for (const key of this.#keys) {
        const stored = await (this.#storage ?? page()?.localStorage)?.getItem(key);
        // Anything else would be refused as an invalid request, at every visit.
        if (stored && /^[\w.-]{1,2048}$/.test(stored)) return stored;
      }
    } catch {
      // Storage is blocked, so the guest lasts as long as its client.
    }
    return undefined;
  }

  async #save(credential: string): Promise<void> {
    try {
      for (const key of this.#keys) await (this.#storage ?? page()?.localStorage)?.setItem(key, credential);
    } catch {
      // Storage is blocked or full.
    }
  }
}
