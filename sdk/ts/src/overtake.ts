// A machine that dies sends no reset. So other routers are tried beside a silent one, which is given up only if one of
// them answers first. A fault of the client's own network, which no router gets past, then costs nothing.
import { patienceMs, quietMs } from "./vigil.ts";
import { bounded, sleep, within } from "./wait.ts";

/** How long an attempt runs alone before the next starts beside it. */
const staggerMs = 250;

/** Ends a try whose router was silent while another answered. */
export class Overtaken extends Error {
  readonly successor: string;
  /** An open socket to the successor, on which nothing has been sent. */
  readonly socket: WebSocket | undefined;

  constructor(successor: string, socket?: WebSocket) {
    super(`it fell silent, and ${successor} answers`);
    this.successor = successor;
    this.socket = socket;
  }
}

/**
 * Returns the first success of an attempt at each router after the silent one, and aborts the rest. If that is the
 * only router it is tried itself, since a balancer or a new network may lead elsewhere.
 */
export async function firstOther<T>(
  routers: readonly string[],
  silent: string,
  signal: AbortSignal,
  attempt: (router: string, signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const at = routers.indexOf(silent);
  const others = routers.length > 1 ? [...routers.slice(at + 1), ...routers.slice(0, at)] : routers;
  const won = new AbortController();
  return bounded([signal, won.signal], undefined, async (racing) => {
    const attempts: Promise<T>[] = [];
    for (const router of others) {
      if (racing.aborted) break;
      const trying = attempt(router, racing).then((value) => {
        won.abort();
        return value;
      });
      attempts.push(trying);
      await bounded([racing], staggerMs, (turn) => within(turn, trying)).catch(() => {});
    }
    return await Promise.any(attempts);
  });
}

/** Runs an HTTP call, which fails as overtaken if its router falls silent before the call says that it has heard. */
export async function unlessSilent<T>(
  cluster: { readonly routers: readonly string[]; current: number },
  router: string,
  signal: AbortSignal,
  call: (signal: AbortSignal, heard: () => void) => Promise<T>,
): Promise<T> {
  const { routers } = cluster;
  const watching = new AbortController();
  const silent = new AbortController();
  const heard = () => watching.abort();
  const watch = async () => {
    await sleep(watching.signal, quietMs);
    watching.signal.throwIfAborted();
    probe(router, watching.signal).then(heard, heard);
    await sleep(watching.signal, patienceMs);
    const successor = await firstOther(routers, router, watching.signal, probe);
    watching.signal.throwIfAborted();
    if (routers[cluster.current] === router) cluster.current = routers.indexOf(successor);
    silent.abort(new Overtaken(successor));
  };
  // With one address, fetch may use the same connection again.
  if (routers.length > 1) watch().catch(() => {});
  return bounded([signal, silent.signal], undefined, (limit) => call(limit, heard)).finally(heard);
}

async function probe(router: string, signal: AbortSignal): Promise<string> {
  await fetch(`${router}/healthz`, { signal, mode: "no-cors", cache: "no-store" });
  return router;
}
