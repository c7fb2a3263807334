import type { Caller } from "./caller.ts";
import type { RoomdError } from "./errors.ts";
import { callListener } from "./listener.ts";
import { Retrier } from "./retry.ts";
import { oldestFirst, type Room, roomOf } from "./room.ts";
import { queryOf } from "./rooms.ts";
import { frames } from "./sse.ts";
import type { Properties } from "./terms.ts";
import { same } from "./value.ts";
import type * as wire from "./wire.ts";

/** A router sends something at least every 5 s. */
const stream = { silenceMs: 12_000, maxBytes: 64 << 20 };

export interface WatchRoomsOptions {
  type?: string;
  /** Must all be among a room's own. */
  properties?: Properties;
  /** How many rooms the list holds, up to 1000. It defaults to 100. */
  limit?: number;
  /** Is told of each failure that will be retried. The list may be stale until the listener's next call. */
  onRetry?: (cause: RoomdError) => void;
  /** Gets the refusal that ends the list. Without it, that is reported as uncaught. */
  onError?: (error: RoomdError) => void;
}

/** Calls the listener with the list, through one router after another, and returns a function that stops it. */
export function watchRooms(
  caller: Caller,
  options: WatchRoomsOptions,
  listener: (rooms: readonly Room[]) => void,
): () => void {
  const query = queryOf(options, ["type", "limit"]);
  const retrier = new Retrier(caller.cluster);
  const stopped = new AbortController();
  // A room that has not changed stays the same object, also through a reconnect.
  let known = new Map<string, { sent: wire.Room; room: Room }>();
  let told: readonly Room[] | undefined;

  const read = async (url: string, token: string, signal: AbortSignal): Promise<never> => {
    const listed: typeof known = new Map();
    let lasting = false;
    for await (const { data } of frames(url, token, signal, stream)) {
      if (!data || signal.aborted) continue;
      retrier.progressed(lasting);
      lasting = true;
      const { rooms = [], removed = [] }: { rooms?: wire.Room[]; removed?: string[] } = JSON.parse(data);
      for (const id of removed) listed.delete(id);
      for (const sent of rooms) {
        const old = known.get(sent.id);
        listed.set(sent.id, old && same(old.sent, sent) ? old : { sent, room: roomOf(sent) });
      }
      known = listed;
      const list = Array.from(listed.values(), ({ room }) => room).sort(oldestFirst);
      if (told?.length === list.length && told.every((room, i) => room === list[i])) continue;
      told = list;
      callListener(listener, list);
    }
    throw new Error("it ended the list of rooms");
  };
  const retrying = (cause: RoomdError) => {
    told = undefined;
    if (options.onRetry) callListener(options.onRetry, cause);
  };
  void caller
    .bounded({ signal: stopped.signal }, (signal) =>
      retrier.run(signal, (router, token) => read(`${router}/v1/rooms/watch?${query}`, token, signal), retrying),
    )
    .catch((error: RoomdError) => {
      if (stopped.signal.aborted || error.code === "closed") return;
      if (!options.onError) throw error;
      options.onError(error);
    });
  return () => stopped.abort();
}
