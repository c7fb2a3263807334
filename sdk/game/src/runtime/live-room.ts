import type { Audience } from "../kind.ts";
import type { MoveOptions, NewRoom, Place, RequestOptions, ReserveOptions, To } from "../request.ts";
import type { Creator, Look, Room, Seat } from "../room.ts";
import { recipientsOf } from "./audience.ts";
import { sameBytes } from "./bytes.ts";
import { encodeBody } from "./cbor.ts";
import type { Layout } from "./layout.ts";
import { allowance, checkProperties, checkSize, checkText, cutReason, limits } from "./limits.ts";
import type { Changes, Ending, Input, Request, Start } from "./messages.ts";
import { Output } from "./output.ts";
import { random, randomInt } from "./random.ts";
import { requestID, requestOf } from "./request.ts";
import { Roster } from "./roster.ts";
import { Viewers } from "./viewers.ts";
import { World } from "./world.ts";

/** The part of a room that is replaced at each change, so that keeping the old one is enough to undo it. */
export interface Values {
  readonly properties: Readonly<Record<string, string>>;
  readonly blob: Uint8Array;
  readonly locked: boolean;
  readonly ending: Ending | undefined;
  /** Of the current turn. */
  readonly kicks: Changes["kicks"];
  readonly save: boolean;
}

/** A room as its game sees it, with what an instance needs to run hooks on it and to undo them. */
export class LiveRoom implements Room {
  readonly id: string;
  readonly type: string;
  readonly creator: Creator;
  readonly durability: "snapshot" | "seen";
  readonly tickInterval: number;
  lostWrites: boolean;
  tick: number;
  /** In microseconds. */
  time: number;

  readonly world: World;
  readonly roster: Roster;
  readonly viewers = new Viewers();
  /** How many ticks back each actor's screen was at the latest input that said. */
  readonly lags = new Map<string, number>();
  /** The input whose handler is running, or threw. */
  input: Input | undefined;
  values: Values;
  output: Output;
  readonly timers: Map<string, number>;
  /** What each timer that the turn has touched was before, in order. */
  timerEdits: [name: string, due: number | undefined][] = [];
  /** Those for whom `left` has yet to run. */
  kicked: Seat[] = [];
  running = false;
  /** Whether the running hook is for a command, a join or an input. */
  forPlayer = false;

  /** `rewind` is in milliseconds. */
  constructor(start: Start, layouts: readonly Layout[], rewind: number) {
    this.id = start.roomID;
    this.type = start.type.name;
    this.creator = start.creator;
    this.durability = start.type.seen ? "seen" : "snapshot";
    this.tickInterval = start.type.tickRate > 0 ? 1000 / start.type.tickRate : 0;
    this.lostWrites = start.lostWrites;
    this.tick = start.tick;
    this.time = start.time;
    this.world = new World(layouts, Math.max(Math.ceil((rewind * start.type.tickRate) / 1000), 1));
    this.output = new Output(start.emitted, start.requested);
    this.roster = new Roster(start.seats);
    this.timers = new Map(start.timers);
    this.values = {
      properties: propertiesOf(start.properties),
      blob: start.blob,
      locked: start.locked,
      ending: undefined,
      kicks: [],
      save: false,
    };
  }

  static inHook(room: Room): LiveRoom {
    if (!(room instanceof LiveRoom)) throw new TypeError("the first argument must be the room that the hook was given");
    if (!room.running) {
      throw new Error("a room can be used only while one of its hooks runs: in place of setTimeout, use room.setTimer");
    }
    return room;
  }

  #set(changed: Partial<Values>): void {
    LiveRoom.inHook(this).values = { ...this.values, ...changed };
  }

  /** What all but the entities count toward the limit on state. */
  get restSize(): number {
    return this.values.blob.length + this.viewers.size;
  }

  get now(): number {
    return this.time / 1000;
  }

  get seats(): readonly Seat[] {
    return this.roster.list;
  }

  seat(actor: string): Seat | undefined {
    return this.roster.get(actor);
  }

  /** Drops what is kept for an actor, once `left` has run. */
  forget(actor: string): void {
    this.viewers.drop(actor);
    this.lags.delete(actor);
  }

  look(actor: string, look: Look | null): boolean {
    if (!LiveRoom.inHook(this).seat(actor)) return false;
    this.viewers.look(actor, look);
    return true;
  }

  setGroups(actor: string, groups: readonly string[]): boolean {
    if (!LiveRoom.inHook(this).seat(actor)) return false;
    this.viewers.setGroups(actor, groups);
    return true;
  }

  groups(actor: string): string[] {
    return [...this.viewers.of(actor).groups];
  }

  kick(actor: string, reason = ""): boolean {
    const seat = LiveRoom.inHook(this).roster.remove(actor);
    if (!seat) return false;
    this.kicked.push(seat);
    this.#set({ kicks: [...this.values.kicks, { actor, reason: cutReason(String(reason)) }] });
    return true;
  }

  random(): number {
    return random();
  }

  randomInt(below: number): number {
    return randomInt(below);
  }

  get locked(): boolean {
    return this.values.locked;
  }

  set locked(locked: boolean) {
    this.#set({ locked: Boolean(locked) });
  }

  get blob(): Uint8Array {
    return new Uint8Array(this.values.blob);
  }

  set blob(blob: Uint8Array) {
    if (!(blob instanceof Uint8Array)) throw new TypeError("the blob must be a Uint8Array");
    checkSize("the blob", blob.length, limits.state);
    if (!sameBytes(blob, this.values.blob)) this.#set({ blob: new Uint8Array(blob) });
  }

  get properties(): Readonly<Record<string, string>> {
    return this.values.properties;
  }

  setProperty(givenName: string, value: string): void {
    const name = checkText("a property's name", givenName);
    if (typeof value !== "string") throw new TypeError(`property "${name}" is not a string`);
    if (this.properties[name] === value.toWellFormed()) return;
    const next = new Map(Object.entries(this.properties)).set(name, value.toWellFormed());
    checkProperties([...next]);
    this.#set({ properties: propertiesOf(next) });
  }

  deleteProperty(name: string): void {
    const next = new Map(Object.entries(this.properties));
    if (next.delete(name.toWellFormed())) this.#set({ properties: propertiesOf(next) });
  }

  setTimer(givenName: string, after: number): void {
    const name = checkText("a timer's name", givenName, limits.entityID);
    const due = this.time + Math.round(Math.max(after, 0) * 1000);
    if (!Number.isSafeInteger(due))
      throw new RangeError(`set timer "${name}": ${after} is not a number of milliseconds`);
    if (!this.timers.has(name) && this.timers.size >= allowance(limits.timers, this.forPlayer)) {
      throw new RangeError(
        `set timer "${name}": the room has ${this.timers.size} timers: the limit is ${limits.timers}`,
      );
    }
    LiveRoom.inHook(this).editTimer(name, due);
  }

  cancelTimer(name: string): boolean {
    const running = this.timerLeft(name) !== undefined;
    if (running) LiveRoom.inHook(this).editTimer(name.toWellFormed(), undefined);
    return running;
  }

  timerLeft(name: string): number | undefined {
    const due = this.timers.get(name.toWellFormed());
    return due === undefined ? undefined : Math.max(due - this.time, 0) / 1000;
  }

  editTimer(name: string, due: number | undefined): void {
    this.timerEdits.push([name, this.timers.get(name)]);
    if (due === undefined) this.timers.delete(name);
    else this.timers.set(name, due);
  }

  /** Takes back all but the first so many edits. */
  undoTimers(keep: number): void {
    for (const [name, due] of this.timerEdits.splice(keep).reverse()) this.editTimer(name, due);
    this.timerEdits.length = keep;
  }

  send(actor: string, name: string, body?: unknown): void {
    if (typeof actor !== "string") throw new TypeError("send takes an actor, a name and a body");
    LiveRoom.inHook(this).output.send(recipientsOf([actor]), 1, name, body);
  }

  sendTo(audience: Audience, name: string, body?: unknown): void {
    const to = recipientsOf(audience);
    const most = (to?.actors.length ?? 0) + (!to || to.groups.length > 0 ? this.roster.size : 0);
    LiveRoom.inHook(this).output.send(to, most, name, body);
  }

  broadcast(name: string, body?: unknown): void {
    LiveRoom.inHook(this).output.send(undefined, this.roster.size, name, body);
  }

  emit(name: string, body?: unknown): void {
    LiveRoom.inHook(this).output.emit(name, body);
  }

  createRoom(name: string, to: NewRoom, options?: RequestOptions): string {
    return this.#ask(requestOf("create", name, { to }, options));
  }

  reserve(name: string, to: To, places: readonly Place[], options?: ReserveOptions): string {
    return this.#ask(requestOf("reserve", name, { to, places }, options));
  }

  move(name: string, to: To, places: readonly Place[], options?: MoveOptions): string {
    const request = requestOf("move", name, { to, places }, options);
    const absent = request.places.find(({ actor }) => !this.seat(actor));
    if (absent) throw new RangeError(`move "${name}": "${absent.actor}" has no seat in the room`);
    return this.#ask(request);
  }

  sendCommand(name: string, to: To, body?: unknown, options?: RequestOptions): string {
    return this.#ask(requestOf("command", name, { to, body }, options));
  }

  call(name: string, backend: string, body?: unknown, options?: RequestOptions): string {
    return this.#ask(requestOf("call", name, { backend, body }, options));
  }

  watch(name: string, to: To, actors: readonly string[], options?: RequestOptions): string {
    return this.#ask(requestOf("watch", name, { to, places: actors }, options));
  }

  #ask(request: Request): string {
    return requestID(this.id, LiveRoom.inHook(this).output.ask(request));
  }

  saveNow(): void {
    this.#set({ save: true });
  }

  close(result?: unknown): void {
    if (!this.values.ending) this.#set({ ending: { result: encodeBody("the room's result", result) } });
  }
}

/** With no prototype, a name such as "constructor" is only there if it was set. */
function propertiesOf(entries: Map<string, string>): Readonly<Record<string, string>> {
  return Object.freeze(Object.setPrototypeOf(Object.fromEntries(entries), null));
}
