import { useEffect, useRef, useState } from "react";
import type { RoomdError } from "../errors.ts";

/**
 * Holds something for the life of a component, and afresh when the client or the name changes. `start` reports states
 * and returns what ends it. It runs a moment after the mount, so that strict mode's trial mount starts nothing.
 */
export function useHeld<State extends { error?: RoomdError }>(
  client: object,
  name: string,
  initial: State,
  start: (set: (state: State) => void) => () => void,
): State {
  const [held, setHeld] = useState<{ client: object; name: string; state: State }>();
  const latest = useRef(start);
  useEffect(() => {
    latest.current = start;
  });
  useEffect(() => {
    let mounted = true;
    let stop: (() => void) | undefined;
    queueMicrotask(() => {
      if (mounted) stop = latest.current((state) => mounted && setHeld({ client, name, state }));
    });
    return () => {
      mounted = false;
      setHeld(undefined);
      stop?.();
    };
  }, [client, name]);
  return held?.client === client && held.name === name ? held.state : initial;
}

/** Names a filter by its contents, since it may be a new object at each render. */
export function nameOf(properties: object | undefined, ...rest: unknown[]): string {
  return JSON.stringify([Object.entries(properties ?? {}).sort(), rest]);
}
