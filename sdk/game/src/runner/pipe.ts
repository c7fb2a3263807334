// The pipes to the host. internal/host/node describes the frames.
import { writeSync } from "node:fs";
import { Socket, type SocketConstructorOpts } from "node:net";
import { byteLength, Writer } from "../runtime/bytes.ts";
import { MessageReader, MessageWriter } from "./protobuf.ts";

export const request = { start: 1, turn: 2, close: 3, ping: 4 } as const;
export const reply = { hello: 1, changes: 2, failure: 3, log: 4, opened: 5, pong: 6 } as const;

/** A frame's length, type and room. */
const headerSize = 9;

export const out: MessageWriter = new MessageWriter();
/** The length of the whole frames in `out`. */
let whole = 0;

/** Begins a frame, whose payload the caller then writes to `out`. It replaces one that was left unfinished. */
export function begin(type: number, slot: number): void {
  out.length = whole;
  const at = out.grow(headerSize);
  out.data[at + 4] = type;
  out.numbers.setUint32(at + 5, slot, true);
}

export function end(): void {
  out.numbers.setUint32(whole, out.length - whole - headerSize, true);
  whole = out.length;
}

export function sendJSON(type: number, slot: number, value: unknown): void {
  const text = JSON.stringify(value);
  begin(type, slot);
  out.text(text, byteLength(text));
  end();
  flush();
}

export function sendEmpty(type: number): void {
  begin(type, 0);
  end();
  flush();
}

export function flush(): void {
  for (let at = 0; at < whole; ) at += writeSync(1, out.data, at, whole - at);
  whole = 0;
}

/** Calls `take` for each frame, with the reader at its payload, and `idle` when no more have come. It exits with the host. */
export function listen(
  take: (type: number, slot: number, reader: MessageReader, end: number) => void,
  idle: () => void,
): void {
  const pending = new Writer();
  const buffer = new Uint8Array(1 << 16);
  const callback = (count: number): boolean => {
    pending.bytes(buffer.subarray(0, count));
    const { data, numbers, length } = pending;
    const reader = new MessageReader(data);
    let at = 0;
    while (at + headerSize <= length) {
      const frameEnd = at + headerSize + numbers.getUint32(at, true);
      if (frameEnd > length) break;
      reader.at = at + headerSize;
      take(data[at + 4] as number, numbers.getUint32(at + 5, true), reader, frameEnd);
      at = frameEnd;
    }
    if (at > 0) data.copyWithin(0, at, length);
    pending.length -= at;
    idle();
    return true;
  };
  const options = { fd: 0, writable: false, onread: { buffer, callback } };
  new Socket(options as SocketConstructorOpts).on("close", () => process.exit(0)).resume();
}
