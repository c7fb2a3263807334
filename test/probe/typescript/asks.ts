// Both ends of rooms' requests, noted in the blob as asks.go notes them.

import { randomBytes } from "node:crypto";
import { type Hooks, type Join, type NewRoom, Reject, type Room, type To } from "@roomd/game";

/** The body of the command Request. */
export interface Request {
  Kind: "create" | "reserve" | "move" | "command" | "call" | "watch";
  Room?: string;
  Key?: string;
  Type?: string;
  Actors?: string[];
  TimeoutMs: number;
  HoldMs: number;
  Refuse?: boolean;
  KeepSeats?: boolean;
  Close?: boolean;
}

interface Cargo {
  Mark: string;
  Refuse: boolean;
}

const name = "Request";
const backend = "studio";
const travels = (actor: string) => actor.includes("traveller");

export function keep(room: Room, note: object): void {
  room.blob = Buffer.concat([room.blob, Buffer.from(`${JSON.stringify(note)}\n`)]);
}

function take(room: Room, note: object, { Mark, Refuse }: Cargo): string {
  keep(room, { ...note, Mark });
  if (Refuse) throw new Reject("the probe was told to refuse");
  return Mark;
}

function destination(ask: Request, params: Cargo): To {
  if (ask.Type) return { type: ask.Type, params, ...(ask.Key ? { key: ask.Key } : {}) };
  return ask.Key ? { key: ask.Key } : { room: ask.Room ?? "" };
}

export function send(room: Room, ask: Request): void {
  const Mark = randomBytes(6).toString("hex");
  const cargo = { Mark, Refuse: ask.Refuse ?? false };
  const to = destination(ask, { Mark, Refuse: cargo.Refuse && ask.Kind === "create" });
  const seated = (actor: string) => room.seats.some((seat) => seat.actor === actor);
  const Actors = ask.Actors?.filter(seated) ?? [`ann-${Mark}`, `bob-${Mark}`];
  const places = Actors.map((actor) => ({ actor, payload: cargo }));
  const options = { context: Mark, timeout: ask.TimeoutMs };
  const ID = {
    create: () => room.createRoom(name, to as NewRoom, options),
    reserve: () => room.reserve(name, to, places, { ...options, hold: ask.HoldMs }),
    move: () => room.move(name, to, places, { ...options, hold: ask.HoldMs, keepSeats: ask.KeepSeats ?? false }),
    command: () => room.sendCommand(name, to, cargo, options),
    call: () => room.call(name, backend, cargo, options),
    watch: () => room.watch(name, to, Actors, options),
  }[ask.Kind]();
  keep(room, { What: "asked", Mark, ID, Ask: { ...ask, Actors } });
  if (ask.Close) room.close();
}

export function created(room: Room, params: Cargo): void {
  if (room.creator.scope === "room") take(room, { What: "created", Room: room.creator.subject }, params);
}

export function admit(room: Room, { actor, reservation, profile }: Join): void {
  if (reservation) take(room, { What: "arrived", Room: reservation.from?.room, Actor: actor }, reservation.payload);
  if (travels(actor)) keep(room, { What: "held", Actor: actor, Answer: profile });
}

export const hooks: Hooks = {
  replies: {
    [name](room, { id, context, failure, room: other, answer, arrived, missing }) {
      const outcome = { Failure: failure?.code, Answer: answer, Arrived: arrived, Missing: missing };
      keep(room, { What: "replied", Mark: context, ID: id, Room: other, ...outcome });
    },
  },
  roomCommands: { [name]: (room, { body, from }) => take(room, { What: "command", Room: from.room }, body) },
  profile: (_room, { actor }) => (travels(actor) ? { backend, body: { Mark: actor } } : undefined),
  noShow: (room, { actor, from, payload }) =>
    keep(room, { What: "no_show", Mark: payload?.Mark, Room: from?.room, Actor: actor }),
};
