import { messageOf, RoomdError } from "./errors.ts";
import { Overtaken } from "./overtake.ts";
import type { Tokens } from "./tokens.ts";
import { sleep, within } from "./wait.ts";

/** The pause between tries doubles from the first to the longest, less a random part. */
const firstPauseMs = 50;
const longestPauseMs = 2000;

/** What a client's calls and sessions share. */
export interface Cluster {
  readonly routers: readonly string[];
  /** The index of the router to try first. */
  current: number;
  readonly tokens: Tokens;
}

/** One try. It throws a RoomdError for a router's refusal, and anything else for a failure of the transport. */
type Attempt<T> = (router: string, token: string) => Promise<T>;

/** Takes one call, or one session, from router to router. */
export class Retrier {
  /** The failure most worth reporting. */
  last: RoomdError | undefined;
  #lastAnswered = false;
  #failures = 0;
  /** A token that a router refused as expired. */
  #refused: string | undefined;
  /** The addresses that have proved wrong, and have not answered since. */
  readonly #wrong = new Set<string>();
  /** Once a connection has worked, a wrong address is a proxy's temporary fault. */
  #worked = false;
  readonly #cluster: Cluster;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  /** Tries until the attempt succeeds, fails for good, or the signal aborts. */
  async run<T>(signal: AbortSignal, attempt: Attempt<T>, failed?: (cause: RoomdError) => void): Promise<T> {
    const cluster = this.#cluster;
    for (let at = cluster.current; !signal.aborted; await sleep(signal, this.#pauseMs())) {
      const router = cluster.routers[at] as string;
      let token: string | undefined;
      let next = (at + 1) % cluster.routers.length;
      try {
        token = await within(signal, cluster.tokens.get(this.#refused));
        return await attempt(router, token);
      } catch (thrown) {
        if (signal.aborted) break;
        const cause = this.#note(thrown, router, token);
        failed?.(cause);
        if (thrown instanceof Overtaken) next = cluster.routers.indexOf(thrown.successor);
      }
      if (cluster.current === at) cluster.current = next;
      at = next;
    }
    throw gaveUp(signal, this.last);
  }

  /** Forgets earlier failures, now that a connection works. Only lasting progress starts the back-off afresh. */
  progressed(lasting: boolean): void {
    this.#refused = this.last = undefined;
    this.#lastAnswered = false;
    this.#worked = true;
    this.#failures = lasting ? 0 : Math.min(this.#failures, 1);
  }

  /** Throws a failure that is final, and otherwise returns the one to report. */
  #note(thrown: unknown, router: string, token: string | undefined): RoomdError {
    this.#failures++;
    if (thrown instanceof RoomdError && thrown.code === "wrong_address" && token) {
      const retryable = this.#worked || this.#wrong.add(router).size < new Set(this.#cluster.routers).size;
      const wrong = new RoomdError(thrown.code, `reach ${router}: ${thrown.message}`, { retryable });
      if (!retryable) throw wrong;
      if (!this.last || !this.#lastAnswered) this.last = wrong;
    } else if (thrown instanceof RoomdError) {
      this.#wrong.delete(router);
      const renew = thrown.code === "token_expired" && this.#cluster.tokens.renewable && token && !this.#refused;
      if (!renew && !thrown.retryable) throw thrown;
      if (token) this.#refused = renew ? token : undefined;
      this.#lastAnswered = true;
      this.last = thrown;
    } else if (!this.last || !this.#lastAnswered) {
      // One dead address in the list must not hide the live routers' errors.
      this.last = new RoomdError("unavailable", `reach ${router}: ${messageOf(thrown)}`, { cause: thrown });
    }
    return this.last;
  }

  #pauseMs(): number {
    if (this.#failures === 1) return 0;
    return (Math.min(firstPauseMs * 2 ** (this.#failures - 2), longestPauseMs) * (1 + Math.random())) / 2;
  }
}

/** Waits for a promise, unless the signal aborts first. */
export function orGiveUp<T>(signal: AbortSignal | undefined, promise: Promise<T>): Promise<T> {
  return signal
    ? within(signal, promise).catch((error) => Promise.reject(signal.aborted ? gaveUp(signal, undefined) : error))
    : promise;
}

/** The error of a call whose signal aborted. It has the code of the last real failure, and the reason as its cause. */
export function gaveUp({ reason }: AbortSignal, last: RoomdError | undefined): RoomdError {
  if (reason instanceof RoomdError) return reason;
  const message = last ? `${last.message} (gave up: ${messageOf(reason)})` : `gave up: ${messageOf(reason)}`;
  return new RoomdError(last?.code ?? "unavailable", message, { cause: reason });
}
