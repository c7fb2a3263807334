import type { Client } from "../client.ts";
import type { RoomdError } from "../errors.ts";
import type { Room } from "../room.ts";
import type { WatchRoomsOptions } from "../roomlist.ts";
import { nameOf, useHeld } from "./held.ts";

export interface RoomsState {
  /** While it is recovering, the rooms are the last that were known. */
  readonly status: "loading" | "live" | "recovering" | "ended";
  readonly rooms: readonly Room[];
  /** Why it is recovering, or has ended. */
  readonly error?: RoomdError;
}

const loading: RoomsState = { status: "loading", rooms: [] };

/** Gives a live list of rooms, the oldest first, and renders again when it changes. */
export function useRooms<Game>(
  client: Client<Game>,
  { type, properties, limit }: Pick<WatchRoomsOptions, "type" | "properties" | "limit"> = {},
): RoomsState {
  return useHeld(client, nameOf(properties, type, limit), loading, (set) => {
    let { rooms } = loading;
    const onRetry = (error: RoomdError) => set({ status: "recovering", rooms, error });
    const onError = (error: RoomdError) => set({ status: "ended", rooms, error });
    return client.watchRooms({ type, properties, limit, onRetry, onError }, (list) => {
      rooms = list;
      set({ status: "live", rooms });
    });
  });
}
