import type { Duration, RoomType } from "../room-type.ts";
import type { StoredEntity, Viewer } from "../runtime/messages.ts";
import { blank } from "../runtime/viewers.ts";
import { micros, resolve } from "./declared.ts";
import { newState, type Spec, type State } from "./model.ts";
import { Session } from "./session.ts";

/** roomd.v1.Snapshot in protobuf's JSON, which leaves out what is empty. */
interface Snapshot {
  roomId: string;
  type: Omit<RoomType, "durability" | "onGraceEnd" | "onLoss"> &
    Record<"name" | "game" | "durability" | "onGraceEnd" | "onLoss", string>;
  tick?: string;
  timeUs?: string;
  params?: string;
  seats?: { actor: string; spectator?: boolean; inGrace?: boolean; graceLeft?: Duration }[];
  state?: {
    schema?: { version: number; kinds?: { name: string; fields?: Record<string, string> }[] };
    entities?: Entity[];
    viewers?: (Partial<Viewer> & { actor: string })[];
    properties?: Record<string, string>;
    timers?: { name: string; dueUs?: string }[];
    blob?: string;
    locked?: boolean;
  };
}

interface Entity {
  id: string;
  kind: string;
  fields?: { name: string; value: string }[];
  audience?: { actors?: string[]; groups?: string[] };
}

/** Reads what `roomd rooms export` wrote. */
export function readExport(text: string, game: string): { spec: Omit<Spec, "created">; state: State } {
  const saved = parse(text);
  if (saved.type.game !== game) throw new Error(`the room runs game "${saved.type.game}", not "${game}"`);
  const type = resolve({
    ...saved.type,
    tickRate: saved.type.tickRate ?? 0,
    durability: saved.type.durability === "DURABILITY_SEEN" ? "seen" : "snapshot",
    onGraceEnd: saved.type.onGraceEnd === "GRACE_END_POLICY_CLOSE_ROOM" ? "close_room" : "release_seat",
    onLoss: saved.type.onLoss === "LOSS_POLICY_CLOSE" ? "close" : "replace",
  });
  const time = Number(saved.timeUs ?? 0);
  const { schema, entities = [], viewers = [], properties = {}, timers = [], blob, locked = false } = saved.state ?? {};
  const state: State = {
    ...newState(),
    tick: Number(saved.tick ?? 0),
    time,
    emptySince: time,
    schema: schema && {
      version: schema.version,
      kinds: new Map(schema.kinds?.map(({ name, fields = {} }) => [name, new Map(Object.entries(fields))])),
    },
    entities: new Map(entities.map((entity) => [entity.id, entityOf(entity)])),
    viewers: new Map(viewers.map((viewer) => [viewer.actor, { ...blank(viewer.actor), ...viewer }])),
    properties,
    timers: new Map(timers.map(({ name, dueUs = 0 }) => [name, Number(dueUs)])),
    blob: bytesOf(blob),
    locked,
    seats: (saved.seats ?? []).map(({ actor, spectator = false, inGrace, graceLeft = 0 }) => ({
      actor,
      spectator,
      session: Object.assign(new Session(actor), { connected: !inGrace }),
      applied: 0,
      graceEnds: inGrace ? time + micros(`the grace of "${actor}"`, graceLeft) : undefined,
    })),
  };
  const creator = { scope: "backend", subject: "" } as const;
  return {
    spec: { id: saved.roomId, key: "", type, creator, reservedOnly: false, params: bytesOf(saved.params) },
    state,
  };
}

function parse(text: string): Snapshot {
  const wrong = "the text is not that of a file from `roomd rooms export`";
  let file: { format?: string; version: number; snapshot?: Snapshot } | null;
  try {
    file = JSON.parse(text.trim());
  } catch (cause) {
    throw new Error(`${wrong}: ${cause}`);
  }
  if (file?.format === "roomd-room" && file.version > 1) {
    throw new Error(`the file is in format ${file.version}, and this release reads format 1: update @roomd/game`);
  }
  if (file?.format !== "roomd-room" || !file.snapshot?.type) throw new Error(wrong);
  return file.snapshot;
}

function entityOf({ id, kind, fields = [], audience }: Entity): StoredEntity {
  const values = new Map(fields.map(({ name, value }) => [name, bytesOf(value)]));
  return {
    id,
    kind,
    fields: values,
    audience: audience && { actors: audience.actors ?? [], groups: audience.groups ?? [] },
  };
}

function bytesOf(base64 = ""): Uint8Array {
  return Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));
}
