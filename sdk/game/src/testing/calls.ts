import type { FailureCode } from "../request.ts";
import { decode, encodeBody } from "../runtime/cbor.ts";
import { checkText } from "../runtime/limits.ts";
import { partsOf } from "../runtime/plain.ts";

/** The host's limits on what a client sends. Sizes are in bytes. */
export const clientLimits = {
  inputBody: 1024,
  body: 65536,
  params: 16384,
  clientNesting: 32,
  inputsPerTick: 8,
} as const;

/** What the room or its game said no to. The code is the one that a real client, or another room, gets. */
export class Refusal extends Error {
  override name = "Refusal";
  readonly code: "rejected" | FailureCode;

  constructor(code: Refusal["code"], message: string) {
    super(message);
    this.code = code;
  }
}

/** A command's outcome. After a failover the command may be applied again, and its outcome may then change. */
export interface Result<Answer = unknown> {
  /** The room has applied or rejected it. */
  done: boolean;
  answer: Answer | undefined;
  rejection: string | undefined;
}

export interface Call extends Result {
  readonly name: string;
  readonly body: Uint8Array;
}

export type NameIn<Group> = keyof Group & string;
export type AnswerOf<Spec> = Spec extends { answer: infer Answer } ? Answer : never;
/** The argument may be left out if the handler takes that. */
export type BodyOf<Spec> = [Spec] extends [{ body: infer Body }]
  ? undefined extends Body
    ? [body?: Body]
    : [body: Body]
  : never;

export function callOf(name: string, body: unknown): Call {
  return {
    name: checkText("a command's name", name),
    body: encodeSent(`command "${name}"`, body, clientLimits.body),
    done: false,
    answer: undefined,
    rejection: undefined,
  };
}

export function answerOf(call: Call): unknown {
  if (call.rejection !== undefined) throw new Refusal("rejected", call.rejection);
  return call.answer;
}

/** Encodes what a client sends, and throws where a real client would. */
export function encodeSent(what: string, value: unknown, limit: number): Uint8Array {
  const body = encodeBody(what, value, limit);
  if (depthOf(decode(body)) > clientLimits.clientNesting) {
    throw new RangeError(`encode ${what}: it nests more than ${clientLimits.clientNesting} deep`);
  }
  return body;
}

function depthOf(value: unknown): number {
  return partsOf(value)?.reduce((deepest, [, part]) => Math.max(deepest, 1 + depthOf(part)), 1) ?? 0;
}
