import type { Part } from "./wire.ts";

/** The most bytes or characters in one frame: the 16 MiB of the largest in protobuf can grow 16 times in JSON. */
const maxFrame = 256 << 20;

/** A large frame that is arriving in parts on one connection. */
export class Assembly {
  #parts: Part[] = [];
  #size = 0;

  /** Takes a part, and returns the frame's encoding if that completes it. */
  add(part: Part): string | ArrayBuffer | undefined {
    const { index = 0, count = 0 } = part;
    // The router may give up a frame for a newer one.
    if (index === 0) [this.#parts, this.#size] = [[], 0];
    this.#size += (part.data ?? part.text ?? "").length;
    if (this.#size > maxFrame) throw new Error(`part ${index} takes a frame past ${maxFrame} bytes`);
    if (index !== this.#parts.length) throw new Error(`part ${index} of a frame is out of order`);
    if (this.#parts.push(part) < count) return undefined;
    const parts = this.#parts.splice(0);
    return part.data
      ? joinBytes(parts.flatMap(({ data }) => data ?? [])).buffer
      : parts.map(({ text }) => text).join("");
  }
}

export function joinBytes(pieces: Uint8Array[]): Uint8Array<ArrayBuffer> {
  const whole = new Uint8Array(pieces.reduce((size, piece) => size + piece.length, 0));
  let at = 0;
  for (const piece of pieces) {
    whole.set(piece, at);
    at += piece.length;
  }
  return whole;
}
