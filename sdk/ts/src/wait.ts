/** How long a call that is given no signal keeps trying. */
export const defaultTimeoutMs = 30_000;

/** Settles as the promise does, or rejects with the signal's reason if that comes first. */
export function within<T>(signal: AbortSignal, promise: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    promise.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/**
 * Runs work under a signal that aborts with any of the parents, or after ms, which the work may start afresh.
 * It leaves no timer or listener behind.
 */
export async function bounded<T>(
  parents: readonly AbortSignal[],
  ms: number | undefined,
  work: (signal: AbortSignal, renew: () => void) => Promise<T>,
): Promise<T> {
  const limit = new AbortController();
  const follow = () => limit.abort(parents.find((parent) => parent.aborted)?.reason);
  const expire = () => limit.abort(new DOMException(`no answer within ${ms} ms`, "TimeoutError"));
  let timer = ms === undefined ? undefined : setTimeout(expire, ms);
  const renew = () => {
    clearTimeout(timer);
    timer &&= setTimeout(expire, ms);
  };
  for (const parent of parents) {
    if (parent.aborted) follow();
    parent.addEventListener("abort", follow);
  }
  try {
    return await work(limit.signal, renew);
  } finally {
    clearTimeout(timer);
    timer = undefined;
    for (const parent of parents) parent.removeEventListener("abort", follow);
  }
}

/** Runs work under a call's signal, or for the default time if it has none. */
export function limited<T>(signal: AbortSignal | undefined, work: (limit: AbortSignal) => Promise<T>): Promise<T> {
  return bounded(signal ? [signal] : [], signal ? undefined : defaultTimeoutMs, work);
}

/** Returns after ms, or as soon as the signal aborts. */
export function sleep(signal: AbortSignal, ms: number): Promise<void> {
  return bounded([signal], ms, (over) => within(over, new Promise<void>(() => {})).catch(() => {}));
}
