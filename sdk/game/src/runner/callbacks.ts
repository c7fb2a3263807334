// Follows the timers, promises and other callbacks that a hook leaves behind, so that each runs as its room's.
import { createHook, executionAsyncResource } from "node:async_hooks";
import { checkMemory } from "./memory.ts";
import { current, enterCallback, isInTurn, leaveCallback, type Origin } from "./running.ts";

/** By the resource that will call back. */
export const origins = new WeakMap<object, Origin>();

let began = 0;
let waking = false;

createHook({
  init(_id, _type, _trigger, resource) {
    const origin = current();
    if (origin) origins.set(resource, origin);
  },
  before() {
    if (isInTurn()) return;
    const origin = origins.get(executionAsyncResource());
    enterCallback(origin);
    if (origin) began = performance.now();
  },
  after() {
    const origin = isInTurn() ? undefined : leaveCallback();
    if (!origin) return;
    checkMemory(origin.tenant, began, performance.now());
    // The room stays marked until a callback of nobody's runs, which an endless chain of promises never lets happen.
    if (waking) return;
    waking = true;
    setImmediate(() => {
      waking = false;
    });
  },
}).enable();

/** If the running callback is a room's interval, stops it: it would only throw again, even after the room has gone. */
export function stopInterval(): void {
  const resource = executionAsyncResource();
  if (origins.has(resource) && resource.constructor?.name === "Timeout") clearInterval(resource as NodeJS.Timeout);
}
