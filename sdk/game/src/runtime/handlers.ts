import type { Command, Schema, Unchecked, Validated } from "../hooks.ts";
import { Reject } from "../reject.ts";
import type { Room } from "../room.ts";
import { decode } from "./cbor.ts";
import type { Frame } from "./messages.ts";

type Run = (room: Room, given: Unchecked) => unknown;

/** A player chooses the name, and must not reach Object's own methods by it. */
export function findHandler<Handler>(handlers: Record<string, Handler> | undefined, name: string): Handler | undefined {
  return handlers && Object.hasOwn(handlers, name) ? handlers[name] : undefined;
}

/** Decodes and validates a frame. A body that fails gives a Reject, whose message names the field and is fit for a player. */
export function commandOf(handler: Run | { body: Schema }, { actor, name, body: encoded }: Frame): Command | Reject {
  const body = bodyOf("the body", typeof handler === "function" ? undefined : handler.body, encoded);
  return body instanceof Reject ? body : { actor, name, body };
}

/** Decodes a value, and validates it if there is a schema. One that fails gives a Reject. */
export function bodyOf(what: string, schema: Schema | undefined, encoded: Uint8Array): unknown {
  const body = decode(encoded) ?? undefined;
  if (!schema) return body;
  let result = validate(schema, body);
  // Null and no body are sent alike.
  if (result.issues && body === undefined) result = validate(schema, null);
  if (!result.issues) return result.value;
  const issues = result.issues.slice(0, 5).map(({ path, message }) => {
    const steps = path?.map((step) => String(typeof step === "object" ? step.key : step)) ?? [];
    return `${steps.join(".") || what}: ${message}`;
  });
  return new Reject(issues.join("; "));
}

function validate(schema: Schema, body: unknown): Validated<unknown> {
  const result = schema["~standard"].validate(body);
  if (!("then" in result)) return result;
  result.catch(() => {});
  throw new TypeError("its schema returned a promise: remove its async checks, or find the check that throws");
}

export function runHandler(
  handlers: object | undefined,
  handler: Run | { run: Run },
  room: Room,
  given: object,
): unknown {
  return typeof handler === "function" ? handler.call(handlers, room, given) : handler.run(room, given);
}
