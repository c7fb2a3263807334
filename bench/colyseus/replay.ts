// Decodes what players of world.ts received, with Colyseus's own decoder. Each line of input is a tape, and each line of
// output a sighting, as bench/world_check.go defines them.
import { createInterface } from "node:readline";
import { Protocol, ProtocolModifier } from "@colyseus/core";
import { decode, Reflection, type Schema } from "@colyseus/schema";

interface Tape {
  own: string;
  frames: string[];
  looks: number[];
}

interface Entity {
  x: number;
  y: number;
  score?: number;
}

type Entities = { values(): Iterable<Entity> } | undefined;
type State = Schema & { players?: Map<string, Entity>; pellets: Entities; drifters: Entities };

/** The room's time and the last input, which follow the code of a timed frame. */
const timingBytes = 8;

/** The first frame has a reconnection token, the serializer's name, and then the schema. */
function decoderOf(join: Buffer) {
  const at = { offset: 1 };
  for (let i = 0; i < 2; i++) at.offset += 1 + join.readUint8(at.offset);
  const length = decode.number(join, at);
  return Reflection.decode<State>(join.subarray(0, at.offset + length), at);
}

const points = ({ players, pellets, drifters }: State) =>
  [players, pellets, drifters].flatMap((entities) => Array.from(entities?.values() ?? [], ({ x, y }) => ({ x, y })));

// The decoder only logs what it cannot read.
console.warn = console.error = (...words: unknown[]) => {
  throw new Error(words.join(" "));
};

for await (const line of createInterface({ input: process.stdin })) {
  const { own, frames, looks }: Tape = JSON.parse(line);
  const decoder = decoderOf(Buffer.from(frames[0] ?? "", "base64"));
  for (const [i, text] of frames.entries()) {
    const frame = Buffer.from(text, "base64");
    const before = looks.includes(i) && points(decoder.state);
    const code = frame.readUint8(0) & ~ProtocolModifier.TIMED;
    if (code === Protocol.ROOM_STATE || code === Protocol.ROOM_STATE_PATCH) {
      decoder.decode(frame, { offset: code === frame[0] ? 1 : 1 + timingBytes });
    }
    if (before)
      console.log(JSON.stringify({ own: decoder.state.players?.get(own), before, after: points(decoder.state) }));
  }
}
