import { useEffect, useState } from "react";
import type { Client } from "../client.ts";
import type { RoomdError } from "../errors.ts";
import type { Session } from "../session.ts";
import type { QueueOptions, QueueTicket } from "../ticket.ts";
import { nameOf, useHeld } from "./held.ts";

export interface TicketState<Game = unknown> {
  readonly status: "joining" | "waiting" | "matched" | "cancelled" | "failed";
  /** Is there once the player is in the queue. */
  readonly ticket?: QueueTicket<Game>;
  /** The session in the match. */
  readonly match?: Session<Game>;
  /** Why it failed. */
  readonly error?: RoomdError;
}

const joining = { status: "joining" } as const;

/**
 * Waits in a queue, and then holds the seat in the match, for the life of a component. The unmount cancels the ticket,
 * or leaves the match. To queue again, give the component a new `key`.
 */
export function useTicket<Game>(
  client: Client<Game>,
  queue: string,
  { properties }: Pick<QueueOptions, "properties"> = {},
): TicketState<Game> {
  return useHeld<TicketState<Game>>(client, nameOf(properties, queue), joining, (set) => {
    const unmounted = new AbortController();
    let ticket: QueueTicket<Game> | undefined;
    const play = async () => {
      // A ticket of the client's that is being cancelled must be out first, or this one would take it over.
      await winding.get(client);
      ticket = await client.queue(queue, { properties });
      set({ status: "waiting", ticket });
      const match = await ticket.match({ signal: unmounted.signal });
      set({ status: "matched", ticket, match });
      return match;
    };
    const played = play().catch((error: RoomdError) => {
      set(error.code === "cancelled" ? { status: "cancelled", ticket } : { status: "failed", ticket, error });
    });
    return () => {
      unmounted.abort();
      winding.set(client, played);
      // If leaving fails, the seat goes at the end of its grace window.
      played.then((match) => match?.leave()).catch(() => {});
    };
  });
}

/** The last wait of each client's whose component has gone. */
const winding = new WeakMap<object, Promise<unknown>>();

/** Gives how many whole seconds a ticket has waited, and renders again when that changes. */
export function useWaitedSeconds<Game>(ticket: QueueTicket<Game> | undefined): number {
  const read = () => Math.floor((ticket?.waitedMs() ?? 0) / 1000);
  const [, setSeconds] = useState(read);
  useEffect(() => {
    if (!ticket) return;
    const timer = setInterval(() => setSeconds(Math.floor(ticket.waitedMs() / 1000)), 200);
    return () => clearInterval(timer);
  }, [ticket]);
  return read();
}
