import { request } from "./caller.ts";
import { RoomdError } from "./errors.ts";
import { bounded, within } from "./wait.ts";
import { errorOf } from "./wire.ts";

/** The fields of one block of Server-Sent Events. */
export interface Frame {
  id?: string;
  event?: string;
  data?: string;
}

/** Cuts a stream into frames. Unlike EventSource it also gives those with no data, which move the cursor. */
export class FrameReader {
  readonly #decoder = new TextDecoder();
  #line = "";
  #frame: Frame = {};
  readonly #maxBytes: number;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  /** Returns the frames that this chunk completes. */
  push(chunk: Uint8Array): Frame[] {
    const frames: Frame[] = [];
    const lines = (this.#line + this.#decoder.decode(chunk, { stream: true })).split(/\r?\n/);
    this.#line = lines.pop() ?? "";
    for (const line of lines) {
      const [, field, value = ""] = /^(id|event|data)(?:: ?(.*))?$/s.exec(line) ?? [];
      if (field === "id" || field === "event") {
        this.#frame[field] = value;
      } else if (field === "data") {
        this.#frame.data = this.#frame.data === undefined ? value : `${this.#frame.data}\n${value}`;
      } else if (line === "" && Object.keys(this.#frame).length > 0) {
        frames.push(this.#frame);
        this.#frame = {};
      }
    }
    if (this.#line.length + (this.#frame.data?.length ?? 0) > this.#maxBytes) {
      throw new RoomdError("internal", `the stream has an event of more than ${this.#maxBytes} bytes`);
    }
    return frames;
  }
}

/** Reads one connection, and throws the router's refusal. Time that the reader spends on a frame does not count as silence. */
export async function* frames(
  url: string,
  token: string,
  signal: AbortSignal,
  { silenceMs, maxBytes }: { silenceMs: number; maxBytes: number },
): AsyncGenerator<Frame, void> {
  const connection = new AbortController();
  const soon = <T>(next: Promise<T>) => bounded([signal], silenceMs, (limit) => within(limit, next));
  try {
    const { body, headers } = await soon(request(url, token, undefined, connection.signal));
    if (!body || !headers.get("Content-Type")?.startsWith("text/event-stream")) {
      throw new RoomdError("wrong_address", "it serves no events: give a router's HTTP address");
    }
    const [chunks, reader] = [body.getReader(), new FrameReader(maxBytes)];
    for (let chunk = await soon(chunks.read()); !chunk.done; chunk = await soon(chunks.read())) {
      for (const frame of reader.push(chunk.value)) {
        if (frame.event === "error") throw errorOf(JSON.parse(frame.data ?? "").error);
        yield frame;
      }
    }
  } finally {
    connection.abort();
  }
}
