import type { Command, Hooks, Validated } from "../hooks.ts";
import { Reject } from "../reject.ts";
import type { Room } from "../room.ts";
import { decode } from "./cbor.ts";
import type { Frame } from "./messages.ts";

export type Handler = NonNullable<Hooks["commands"]>[string];

/** A player chooses the name, and must not reach Object's own methods by it. */
export function findHandler(handlers: Hooks["commands"], name: string): Handler | undefined {
  return handlers && Object.hasOwn(handlers, name) ? handlers[name] : undefined;
}

/** Decodes and validates a frame. A body that fails gives a Reject, whose message names the field and is fit for a player. */
export function commandOf(handler: Handler, { actor, name, body: encoded }: Frame): Command | Reject {
  const body = decode(encoded) ?? undefined;
  if (typeof handler === "function") return { actor, name, body };
  let result = validate(handler, body);
  // Clients send null and no body alike.
  if (result.issues && body === undefined) result = validate(handler, null);
  if (!result.issues) return { actor, name, body: result.value };
  const issues = result.issues.slice(0, 5).map(({ path, message }) => {
    const steps = path?.map((step) => String(typeof step === "object" ? step.key : step)) ?? [];
    return `${steps.join(".") || "the body"}: ${message}`;
  });
  return new Reject(issues.join("; "));
}

function validate(handler: Extract<Handler, { body: unknown }>, body: unknown): Validated<unknown> {
  const result = handler.body["~standard"].validate(body);
  if (!("then" in result)) return result;
  result.catch(() => {});
  throw new TypeError("its schema returned a promise: remove its async checks, or find the check that throws");
}

export function runHandler(handlers: Hooks["commands"], handler: Handler, room: Room, command: Command): unknown {
  return typeof handler === "function" ? handler.call(handlers, room, command) : handler.run(room, command);
}
