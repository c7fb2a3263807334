import { useEffect, useRef, useState } from "react";
import type { Client, JoinOptions, RoomFilter } from "../client.ts";
import type { RoomdError } from "../errors.ts";
import type { Session, SessionEvent } from "../session.ts";

/** A room as `join`, `joinKey` or `joinOrCreate` takes it. */
export type RoomTarget = { id: string } | { code: string } | { key: string } | RoomFilter;

export interface SessionOptions<Game = unknown> extends Pick<JoinOptions, "spectator" | "payload"> {
  /** Gets each event, from the first. An effect that calls `session.on` may start too late for those. */
  onEvent?: (event: SessionEvent<Game>) => void;
}

export interface SessionState<Game = unknown> {
  readonly status: "joining" | "playing" | "recovering" | "ended";
  /** Is there from the first view on, and stays once it has ended. */
  readonly session?: Session<Game>;
  /** Why the join or a move failed, or the session ended. */
  readonly error?: RoomdError;
}

const joining = { status: "joining" } as const;

/**
 * Holds a seat for the life of a component, and gives it up at the unmount. Make the client outside the component.
 *
 * It follows a move that ends the seat, and then gives the session in the other room. A move that keeps the seat is
 * left to `onEvent`.
 *
 * It moves when the client, `spectator` or what names the room changes. The target may be a new object at each render,
 * and `params` and `payload` are read only at a join. To try again after the end, give the component a new `key`.
 */
export function useSession<Game>(
  client: Client<Game>,
  target: RoomTarget,
  { onEvent, spectator = false, payload }: SessionOptions<Game> = {},
): SessionState<Game> {
  const seat = JSON.stringify([nameOf(target), spectator]);
  const [held, setHeld] = useState<{ client: Client<Game>; seat: string; state: SessionState<Game> }>();
  const latest = useRef({ target, spectator, payload, onEvent });
  useEffect(() => {
    latest.current = { target, spectator, payload, onEvent };
  });

  useEffect(() => {
    let mounted = true;
    const set = (state: SessionState<Game>) => mounted && setHeld({ client, seat, state });
    const { target, spectator, payload } = latest.current;
    const joined = join(client, target, { spectator, payload });
    let current: Session<Game> | undefined;
    const play = (session: Session<Game>) => {
      current = session;
      set({ status: "playing", session });
      let following: Promise<void> | undefined;
      session.on("*", (event) => {
        if (current !== session) return;
        if (event.type === "recovering") set({ status: "recovering", session });
        if (event.type === "resumed") set({ status: "playing", session });
        if (event.type === "moved" && !event.keepsSeat && mounted) {
          following = event.follow().then((next) => (mounted ? play(next) : next.leave()));
          // The player then stays in this room.
          following.catch((error) => session.error || set({ status: "playing", session, error }));
        }
        if (event.type === "ended") {
          const end = (error: RoomdError) => current === session && set({ status: "ended", session, error });
          if (following) following.catch((error) => end(event.reason === "moved" ? error : event.error));
          else end(event.error);
        }
        if (mounted) latest.current.onEvent?.(event);
      });
    };
    joined.then(play, (error) => set({ status: "ended", error }));
    return () => {
      mounted = false;
      setHeld(undefined);
      // Strict mode joins again before this runs, and the client then hands the seat over and sends no Leave.
      // If leaving fails, the seat goes at the end of its grace window.
      joined.then(() => current?.leave()).catch(() => {});
    };
  }, [client, seat]);

  return held?.client === client && held.seat === seat ? held.state : joining;
}

function nameOf(target: RoomTarget): unknown {
  if ("id" in target) return { id: target.id };
  if ("code" in target) return { code: target.code };
  if (!("type" in target)) return { key: target.key };
  return [target.type, target.key, Object.entries(target.properties ?? {}).sort()];
}

function join<Game>(client: Client<Game>, target: RoomTarget, options: JoinOptions): Promise<Session<Game>> {
  if ("id" in target) return client.join(target.id, options);
  if ("code" in target) return client.join({ code: target.code }, options);
  return "type" in target ? client.joinOrCreate(target, options) : client.joinKey(target.key, options);
}
