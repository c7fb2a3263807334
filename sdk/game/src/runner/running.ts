// Keeps track of whose code is running, in a hook or in a callback that a hook left behind. It is written to a file,
// which the host reads if this process hangs or dies.
import { createHook, executionAsyncResource } from "node:async_hooks";
import { openSync, writeSync } from "node:fs";
import type { Instance } from "../runtime/instance.ts";
import type { Frame } from "../runtime/messages.ts";

/** A room in this process. */
export interface Tenant {
  readonly slot: number;
  readonly id: string;
  readonly instance: Instance;
  /** Of its current turn. */
  inputs: readonly Frame[];
}

/** Who left a callback behind: a room, and the sender of the frame that it was handling, if any. */
export interface Origin {
  readonly tenant: Tenant;
  readonly actor: string | undefined;
}

const file = openSync(new URL("running", import.meta.url), "r+");
const mark = new DataView(new ArrayBuffer(16));
/** The room whose hooks are being run, and the origin of the callback that is being run. */
let inTurn: Tenant | undefined;
let inCallback: Origin | undefined;

function write(slot: number, event: number, input: number): void {
  mark.setUint32(0, slot, true);
  mark.setFloat64(4, event, true);
  mark.setUint32(12, input, true);
  writeSync(file, mark, 0, mark.byteLength, 0);
}

/** Notes that a room's hooks are about to run, or with no room that none are. */
export function enter(tenant: Tenant | undefined): void {
  inTurn = tenant;
  inCallback = undefined;
  write(tenant?.slot ?? 0, 0, 0);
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

/** By timer, promise or other resource that will call back. */
export const origins = new WeakMap<object, Origin>();

createHook({
  init(_id, _type, _trigger, resource) {
    const origin = current();
    if (origin) origins.set(resource, origin);
  },
  before() {
    const origin = origins.get(executionAsyncResource());
    if (!origin || inTurn) return;
    inCallback = origin;
    write(origin.tenant.slot, 0, 0);
  },
  after() {
    if (inCallback && !inTurn) enter(undefined);
  },
}).enable();
