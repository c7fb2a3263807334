/** The binary transport. It needs the packages @bufbuild/protobuf and cborg. */

import { type Response, Transport } from "../wire.ts";
import { Expander } from "./delta.ts";
import { decodeFrame, encodeFrame } from "./frames.ts";

/** Protobuf frames with CBOR values. A session behaves as it does over JSON, and gets only the part of a value that changed. */
export const binary: Transport = new Transport("roomd.v1.proto", () => {
  const expander = new Expander();
  return {
    encode(frame) {
      if (!("hello" in frame)) return encodeFrame(frame);
      return encodeFrame({ hello: { ...frame.hello, capabilities: [...frame.hello.capabilities, "deltas"] } });
    },
    decode(data): Response {
      if (typeof data === "string") throw new Error("the router sent text on a binary connection");
      const frame = decodeFrame(new Uint8Array(data));
      return frame.update ? { update: expander.expand(frame.update) } : (frame as Response);
    },
  };
});
