// Keeps track of whose code is running, in a hook or in a callback that a hook left behind. It is written to a file,
// which the host reads if this process hangs or dies.
import { openSync, writeSync } from "node:fs";
import type { Instance } from "../runtime/instance.ts";
import { limits } from "../runtime/limits.ts";
import type { Input } from "../runtime/messages.ts";

/** A room in this process. */
export interface Tenant {
  readonly slot: number;
  readonly id: string;
  readonly instance: Instance;
  /** Of its current turn. */
  inputs: readonly Input[];
  /** The bytes that it has been seen to add to the process. */
  growth: number;
}

/** By slot. */
export const tenants = new Map<number, Tenant>();

/** Who left a callback behind: a room, and the sender of the frame that it was handling, if any. */
export interface Origin {
  readonly tenant: Tenant;
  readonly actor: string | undefined;
}

const file = openSync(new URL("running", import.meta.url), "r+");
const markSize = 20;
const mark = Buffer.alloc(markSize + limits.text);
/** The room whose hooks are being run, and the origin of the callback that is being run. */
let inTurn: Tenant | undefined;
let inCallback: Origin | undefined;
/** The origin that the file names, if it names one. */
let marked: Origin | undefined;

function write(slot: number, event: number, input: number, actor?: string): void {
  const actorSize = actor ? mark.write(actor, markSize) : 0;
  mark.writeUInt32LE(slot, 0);
  mark.writeDoubleLE(event, 4);
  mark.writeUInt32LE(input, 12);
  mark.writeUInt32LE(actorSize, 16);
  writeSync(file, mark, 0, markSize + actorSize, 0);
}

/** Notes that a room's hooks are about to run, or with no room that none are. */
export function enter(tenant: Tenant | undefined): void {
  inTurn = tenant;
  inCallback = marked = undefined;
  write(tenant?.slot ?? 0, 0, 0);
}

export function isInTurn(): boolean {
  return inTurn !== undefined;
}

/** Notes that a callback is about to run, which has no origin if the game's top level or Node left it. */
export function enterCallback(origin: Origin | undefined): void {
  if (origin !== marked) write(origin?.tenant.slot ?? 0, 0, 0, origin?.actor);
  inCallback = marked = origin;
}

/** Returns the origin of the callback that has just run. */
export function leaveCallback(): Origin | undefined {
  const origin = inCallback;
  inCallback = undefined;
  return origin;
}

/** The id of the event that a room is at, and the place of the input, from 1. Either is 0 for none. */
export function progressOf({ instance, inputs }: Tenant): { event: number; input: number } {
  return { event: instance.event?.id ?? 0, input: instance.input ? inputs.indexOf(instance.input) + 1 : 0 };
}

export function noteProgress(tenant: Tenant): void {
  const { event, input } = progressOf(tenant);
  write(tenant.slot, event, input);
}

export function current(): Origin | undefined {
  if (!inTurn) return inCallback;
  const { event, input } = inTurn.instance;
  return { tenant: inTurn, actor: event && "actor" in event ? event.actor : input?.actor };
}
