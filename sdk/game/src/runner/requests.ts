// Decodes Start and Turn. The field numbers are those of turn.proto and its imports.
import type { CloseReason, LeaveReason, Notice } from "../hooks.ts";
import type { Failure, FailureCode, Sender } from "../request.ts";
import type { Creator } from "../room.ts";
import { noBytes } from "../runtime/bytes.ts";
import type {
  Fingerprint,
  Happening,
  HeldPlace,
  Input,
  Start,
  StoredEntity,
  Turn,
  TurnEvent,
  Viewer,
} from "../runtime/messages.ts";
import { MessageReader } from "./protobuf.ts";

/**
 * A message's fields by number, read into lists. It is slower than reading each in place, as is done for entities
 * and for what comes at every tick.
 */
class Message {
  readonly #reader: MessageReader;
  readonly #places = new Map<number, number[]>();

  /** Leaves the reader at the end. */
  constructor(reader: MessageReader, end: number) {
    this.#reader = new MessageReader(reader.data);
    for (let field = reader.field(end); field; field = reader.field(end)) {
      const places = this.#places.get(field);
      if (places) places.push(reader.at);
      else this.#places.set(field, [reader.at]);
      reader.ignore();
    }
  }

  all<T>(field: number, read: (reader: MessageReader) => T): T[] {
    const reader = this.#reader;
    return (this.#places.get(field) ?? []).map((at) => {
      reader.at = at;
      return read(reader);
    });
  }

  has(field: number): boolean {
    return this.#places.has(field);
  }

  number(field: number): number {
    return this.all(field, (reader) => reader.number())[0] ?? 0;
  }

  strings(field: number): string[] {
    return this.all(field, (reader) => reader.string());
  }

  string(field: number): string {
    return this.strings(field)[0] ?? "";
  }

  blob(field: number): Uint8Array {
    return this.all(field, (reader) => reader.blob())[0] ?? noBytes;
  }

  messages(field: number): Message[] {
    return this.all(field, nested);
  }

  message(field: number): Message {
    return this.messages(field)[0] ?? new Message(this.#reader, 0);
  }

  map(field: number): Map<string, string> {
    return new Map(this.messages(field).map((entry) => [entry.string(1), entry.string(2)]));
  }

  /** A google.protobuf.Duration, in microseconds. */
  duration(field: number): number {
    const duration = this.message(field);
    return duration.number(1) * 1e6 + duration.number(2) / 1000;
  }
}

function nested(reader: MessageReader): Message {
  return new Message(reader, reader.enter());
}

export function readStart(reader: MessageReader, end: number): Start {
  const start = new Message(reader, end);
  const [type, state, creator] = [start.message(2), start.message(8), start.message(11)];
  return {
    roomID: start.string(1),
    type: { name: type.string(1), tickRate: type.number(4), seen: type.number(14) === 2 },
    creator: { scope: creator.string(1) as Creator["scope"], subject: creator.string(2) },
    resumed: start.has(4),
    lostWrites: start.has(12),
    params: start.blob(5),
    tick: start.number(6),
    time: start.number(7),
    emitted: start.number(10),
    requested: start.number(13),
    seats: start.messages(9).map((seat) => ({ actor: seat.string(1), spectator: seat.has(2), inGrace: seat.has(3) })),
    schema: state.has(1) ? readSchema(state.message(1)) : undefined,
    entities: state.all(2, readEntity),
    viewers: state.messages(7).map(readViewer),
    properties: state.map(3),
    timers: new Map(state.messages(4).map((timer) => [timer.string(1), timer.number(2)])),
    blob: state.blob(5),
    locked: state.has(6),
  };
}

function readSchema(schema: Message): Fingerprint {
  return { version: schema.number(1), kinds: new Map(schema.messages(2).map((kind) => [kind.string(1), kind.map(2)])) };
}

function readViewer(viewer: Message): Viewer {
  return {
    actor: viewer.string(1),
    groups: viewer.strings(2),
    entity: viewer.string(3),
    point: viewer.all(4, (reader) => reader.doubles()).flat(),
    radius: viewer.all(5, (reader) => reader.double())[0] ?? 0,
  };
}

function readAudience(audience: Message): StoredEntity["audience"] {
  return { actors: audience.strings(1), groups: audience.strings(2) };
}

function readEntity(reader: MessageReader): StoredEntity {
  const end = reader.enter();
  const entity: StoredEntity = { id: "", kind: "", fields: new Map(), audience: undefined };
  for (let field = reader.field(end); field; field = reader.field(end)) {
    if (field === 1) entity.id = reader.string();
    else if (field === 2) entity.kind = reader.string();
    else if (field === 3) readField(reader, entity.fields);
    else if (field === 4) entity.audience = readAudience(nested(reader));
    else reader.ignore();
  }
  return entity;
}

function readField(reader: MessageReader, into: StoredEntity["fields"]): void {
  const end = reader.enter();
  let name = "";
  let value = noBytes;
  for (let field = reader.field(end); field; field = reader.field(end)) {
    if (field === 1) name = reader.string();
    else if (field === 2) value = reader.blob();
    else reader.ignore();
  }
  into.set(name, value);
}

export function readTurn(reader: MessageReader, end: number): Turn {
  const turn: Turn = { tick: 0, time: 0, events: [], inputs: [] };
  for (let field = reader.field(end); field; field = reader.field(end)) {
    if (field === 1) turn.tick = reader.number();
    else if (field === 2) turn.time = reader.number();
    else if (field === 3) turn.events.push(readEvent(nested(reader)));
    else if (field === 4) turn.inputs.push(readInput(reader, reader.enter()));
    else reader.ignore();
  }
  return turn;
}

function readInput(reader: MessageReader, end: number): Input {
  const input: Input = { actor: "", name: "", body: noBytes, lag: 0 };
  for (let field = reader.field(end); field; field = reader.field(end)) {
    if (field === 1) input.actor = reader.string();
    else if (field === 2) input.name = reader.string();
    else if (field === 3) input.body = reader.blob();
    else if (field === 4) input.lag = reader.double();
    else reader.ignore();
  }
  return input;
}

const leaveReasons: Record<number, LeaveReason> = { 1: "left", 2: "kicked", 3: "expired", 6: "moved" };
const noticeActions: Record<number, Notice["action"]> = { 1: "transfer", 2: "close", 3: "wait", 4: "cancel" };
const closeReasons: Record<number, CloseReason> = { 2: "requested", 3: "empty", 4: "grace_expired", 6: "max_lifetime" };

const failureCodes: Record<number, FailureCode> = {
  1: "invalid",
  4: "forbidden",
  5: "unknown_type",
  6: "not_found",
  7: "key_taken",
  8: "room_full",
  9: "room_locked",
  10: "room_closed",
  11: "refused",
  15: "limit",
  20: "timed_out",
};

function readFailure(error: Message): Failure {
  return { code: failureCodes[error.number(1)] ?? "internal", message: error.string(2) };
}

function readSender(sender: Message): Sender {
  return { room: sender.string(1), type: sender.string(2) };
}

function readReservation(held: Message): HeldPlace {
  return { actor: held.string(1), from: held.messages(2).map(readSender)[0], payload: held.blob(3) };
}

const happenings: [field: number, read: (message: Message) => Happening][] = [
  [
    2,
    (join) => ({
      type: "join",
      actor: join.string(1),
      spectator: join.has(2),
      reserved: join.has(3),
      claimsJSON: join.string(4),
      payload: join.blob(5),
      awaited: join.number(6),
      reservation: join.messages(7).map(readReservation)[0],
      profile: join.has(8) ? join.blob(9) : undefined,
    }),
  ],
  [3, (left) => ({ type: "left", actor: left.string(1), reason: leaveReasons[left.number(2)] ?? "left" })],
  [
    4,
    (command) => ({
      type: "command",
      actor: command.string(1),
      name: command.string(4),
      body: command.blob(5),
      from: command.messages(6).map(readSender)[0],
    }),
  ],
  [5, (timer) => ({ type: "timer", name: timer.string(1), due: timer.number(2) })],
  [6, (grace) => ({ type: "graceStarted", actor: grace.string(1), left: grace.duration(2) })],
  [7, (grace) => ({ type: "graceEnded", actor: grace.string(1), returned: grace.has(2) })],
  [
    8,
    (notice) => ({
      type: "notice",
      action: noticeActions[notice.number(1)] ?? "cancel",
      reason: notice.string(2),
      left: notice.duration(3),
    }),
  ],
  [9, (ending) => ({ type: "closing", reason: closeReasons[ending.number(1)] ?? "requested" })],
  [
    11,
    (reply) => ({
      type: "reply",
      counter: reply.number(1),
      name: reply.string(2),
      context: reply.blob(3),
      failure: reply.messages(4).map(readFailure)[0],
      room: reply.string(5),
      answer: reply.blob(6),
      arrived: reply.strings(7),
      missing: reply.strings(8),
    }),
  ],
  [12, (held) => ({ type: "noShow", reservation: readReservation(held) })],
];

/** A build outlives its host's release, so it passes over an event that it does not know. */
function readEvent(event: Message): TurnEvent {
  const known = happenings.find(([field]) => event.has(field));
  const happening: Happening = known ? known[1](event.message(known[0])) : { type: "unknown" };
  return { ...happening, id: event.number(1), failed: event.has(10) };
}
