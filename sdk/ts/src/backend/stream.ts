import type { Caller } from "../caller.ts";
import type { RoomdError } from "../errors.ts";
import { Retrier } from "../retry.ts";
import { queryOf } from "../rooms.ts";
import { frames } from "../sse.ts";
import { bounded, within } from "../wait.ts";
import { type BackendEvent, eventOf, maxEventBytes } from "./event.ts";

/** A router sends something at least every 2 s. */
const stream = { silenceMs: 6000, maxBytes: maxEventBytes };

export interface EventsOptions {
  /** Where to go on from. Without one, the stream begins with the oldest event kept. */
  cursor?: string;
  /** With no cursor, begins with the next event to come. */
  fromNow?: boolean;
  /** Keeps only events of rooms of this type. */
  type?: string;
  /** Keeps only events of this room. */
  roomId?: string;
  /**
   * Gets each new cursor: when the stream begins, after the loop's body has dealt with an event, and when the stream
   * moves on without one. Saving those too keeps a cursor from expiring while a filter matches nothing. The cursor of an
   * event at which the loop breaks or throws is not saved. The stream waits for it, and what it throws ends the loop.
   */
  saveCursor?: (cursor: string) => unknown;
  /** Is told of each failure that the stream will retry, for a log. */
  onRetry?: (cause: RoomdError) => void;
  /** Makes the loop fail with an error whose cause is the signal's reason. */
  signal?: AbortSignal;
}

export interface StreamedEvent extends BackendEvent {
  /** The place after this event. */
  readonly cursor: string;
}

interface Step {
  cursor: string;
  event?: BackendEvent;
}

export async function* streamEvents(caller: Caller, options: EventsOptions): AsyncGenerator<StreamedEvent, void> {
  // A write waits for its read, so a slow loop slows the connection and nothing piles up.
  const { readable, writable } = new TransformStream<Step, Step>();
  const [reader, writer] = [readable.getReader(), writable.getWriter()];
  const over = new AbortController();
  const following = caller
    .bounded({ signal: over.signal }, (life) =>
      bounded(options.signal ? [life, options.signal] : [life], undefined, (signal) =>
        follow(caller, options, signal, (step) => within(signal, writer.write(step))),
      ),
    )
    .catch((error: unknown) => writer.abort(error))
    .catch(() => {});
  try {
    for (let saved = options.cursor; ; ) {
      const { cursor, event } = (await reader.read()).value as Step;
      // One with neither is of a kind that only a later release knows.
      if (event?.name || event?.ending) yield { ...event, cursor };
      if (cursor !== saved) await options.saveCursor?.(cursor);
      saved = cursor;
    }
  } finally {
    over.abort();
    await reader.cancel().catch(() => {});
    await following;
  }
}

/** Hands on the steps of one router after another. It only ever fails. */
function follow(caller: Caller, options: EventsOptions, signal: AbortSignal, handOn: (step: Step) => Promise<void>) {
  const query = queryOf(options, ["cursor", "fromNow", "type", "roomId"]);
  const retrier = new Retrier(caller.cluster);
  const read = async (router: string, token: string): Promise<never> => {
    let lasting = false;
    for await (const { id, event, data } of frames(`${router}/v1/events?${query}`, token, signal, stream)) {
      if (!id) continue;
      retrier.progressed(lasting);
      lasting = true;
      await handOn({ cursor: id, event: data && (event ?? "message") === "message" ? eventOf(data) : undefined });
      query.set("cursor", id);
      query.delete("fromNow");
    }
    throw new Error("it ended the stream of events");
  };
  return retrier.run(signal, read, options.onRetry);
}
