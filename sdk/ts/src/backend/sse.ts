import { RoomdError } from "../errors.ts";
import { maxEventBytes } from "./event.ts";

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
    if (this.#line.length + (this.#frame.data?.length ?? 0) > maxEventBytes) {
      throw new RoomdError("internal", `the stream has an event of more than ${maxEventBytes} bytes`);
    }
    return frames;
  }
}
