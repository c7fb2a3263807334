// Encodes Changes. The field numbers are those of turn.proto and its imports.
import { write } from "../runtime/cbor.ts";
import type { Changes, Declaration, EntityChange, Recipients, Request, Viewer } from "../runtime/messages.ts";
import type { MessageWriter } from "./protobuf.ts";

const closeReason = { finished: 1, refused: 9 };

const requestKind = { create: 1, reserve: 2, move: 3, command: 4, call: 5, watch: 6 };

type Scalar = string | number | boolean | Uint8Array;

/** Writes a message whose fields are numbered from 1, and `rest` after them. */
function flat(out: MessageWriter, field: number, values: Scalar[], rest?: () => void): void {
  const start = out.begin(field);
  for (const [i, value] of values.entries()) {
    if (typeof value === "string") out.string(i + 1, value);
    else if (value instanceof Uint8Array) out.blob(i + 1, value);
    else out.number(i + 1, value);
  }
  rest?.();
  out.end(start);
}

export function writeChanges(out: MessageWriter, changes: Changes): void {
  out.number(1, changes.handled);
  for (const { event, answer, rejection, full, hold } of changes.outcomes) {
    flat(out, 2, [event, answer, rejection, full], () => hold && writeRequest(out, 5, hold));
  }
  if (changes.schema) writeState(out, changes, changes.schema);
  else writeEdits(out, changes);
  for (const { name, body, audience, event } of changes.messages) {
    const start = out.begin(10);
    flat(out, 1, [name, body]);
    writeAudience(out, 2, audience);
    out.number(3, event);
    out.end(start);
  }
  for (const { actor, reason } of changes.kicks) flat(out, 11, [actor, reason]);
  if (changes.ending) {
    const { refusal, result } = changes.ending;
    flat(out, 12, [refusal ? closeReason.refused : closeReason.finished, refusal ?? "", result]);
  }
  for (const { counter, name, body } of changes.events) flat(out, 14, [counter, name, body]);
  if (changes.save) out.number(15, true);
  for (const { actor, input, unreadable, cause, stack } of changes.faults)
    flat(out, 16, [actor, input, unreadable, cause, stack]);
  for (const request of changes.requests) writeRequest(out, 18, request);
}

function writeRequest(out: MessageWriter, field: number, request: Request): void {
  const { counter, kind, name, context, timeout, to } = request;
  flat(out, field, [counter, requestKind[kind], name, context, timeout], () => {
    if (to) {
      flat(out, 6, [to.room, to.key, to.type, to.params], () => {
        writeMap(out, 5, to.properties);
        out.number(6, to.listed);
        out.number(7, to.reservedOnly);
      });
    }
    out.string(7, request.backend);
    out.blob(8, request.body);
    for (const { actor, payload } of request.places) flat(out, 9, [actor, payload]);
    out.number(10, request.hold);
    out.number(11, request.keepSeats);
  });
}

function writeState(out: MessageWriter, changes: Changes, schema: Declaration): void {
  const state = out.begin(3);
  writeSchema(out, schema);
  for (const entity of changes.entities) {
    const start = out.begin(2);
    writeEntity(out, entity);
    writeAudience(out, 4, entity.audience);
    out.end(start);
  }
  writeMap(out, 3, Object.entries(changes.properties ?? {}));
  for (const [name, due = 0] of changes.timers ?? []) flat(out, 4, [name, due]);
  if (changes.blob) out.blob(5, changes.blob);
  out.number(6, changes.locked ?? false);
  for (const viewer of changes.viewers) writeViewer(out, 7, viewer);
  out.end(state);
}

function writeSchema(out: MessageWriter, { version, kinds, traits, steppedInput, maxRewind }: Declaration): void {
  flat(out, 1, [version], () => {
    for (const [name, { position, owner, private: secrets, precision }] of traits) {
      flat(out, 2, [name], () => {
        writeMap(out, 2, kinds.get(name) ?? []);
        for (const field of position) out.string(3, field);
        out.string(4, owner);
        for (const field of secrets) out.string(5, field);
        for (const [field, step] of precision) flat(out, 6, [field], () => out.double(2, step));
      });
    }
    out.string(3, steppedInput);
    out.number(4, maxRewind);
  });
}

function writeViewer(out: MessageWriter, field: number, { actor, groups, entity, point, radius }: Viewer): void {
  const start = out.begin(field);
  out.string(1, actor);
  for (const group of groups) out.string(2, group);
  out.string(3, entity);
  for (const coordinate of point) out.double(4, coordinate);
  out.double(5, radius);
  out.end(start);
}

function writeEdits(out: MessageWriter, { entities, viewers, timers, properties, blob, locked }: Changes): void {
  for (const entity of entities) {
    const start = out.begin(4);
    writeEntity(out, entity);
    if (entity.setAudience) {
      out.number(4, true);
      writeAudience(out, 5, entity.audience);
    }
    if (entity.removed) out.number(6, true);
    out.end(start);
  }
  for (const [name, due] of timers ?? []) {
    if (due === undefined) out.string(6, name);
    else flat(out, 5, [name, due]);
  }
  if (properties) flat(out, 7, [], () => writeMap(out, 1, Object.entries(properties)));
  if (blob) out.blob(8, blob);
  if (locked !== undefined) out.number(9, locked);
  for (const viewer of viewers) writeViewer(out, 17, viewer);
}

/** Writes the fields that Entity and EntityChange share. */
function writeEntity(out: MessageWriter, { id, kind, fields, live }: EntityChange): void {
  out.string(1, id);
  if (kind !== undefined) out.string(2, kind);
  for (const name of fields) {
    const field = out.begin(3);
    out.string(1, name);
    const value = out.begin(2);
    write(out, live[name]);
    out.end(value);
    out.end(field);
  }
}

function writeAudience(out: MessageWriter, field: number, audience: Recipients): void {
  if (!audience) return;
  const start = out.begin(field);
  for (const actor of audience.actors) out.string(1, actor);
  for (const group of audience.groups) out.string(2, group);
  out.end(start);
}

function writeMap(out: MessageWriter, field: number, entries: Iterable<[string, string]>): void {
  for (const entry of entries) flat(out, field, entry);
}
