import type { Unchecked } from "../hooks.ts";
import { Reject } from "../reject.ts";
import type { Sender } from "../request.ts";
import { decode, encodeBody } from "../runtime/cbor.ts";
import { reasonOf } from "../runtime/events.ts";
import { type Ask, failed, type Tried } from "./errands.ts";

/** What a room has posted to a backend. */
export interface BackendCall {
  /** The same in a repeat. */
  readonly id: string;
  readonly name: string;
  readonly from: Sender;
  readonly body: Unchecked;
}

/** A fake backend returns its answer, and throws `Reject` to refuse. Any other error but `Unreachable` fails the test. */
export type Backend = (call: BackendCall) => unknown;

/** Thrown by a fake backend that does not answer. The call is tried again until its time is up. */
export class Unreachable extends Error {
  override name = "Unreachable";

  constructor(message = "the backend is unreachable") {
    super(message);
  }
}

export function callBackend(backend: Backend | undefined, { id, from, request }: Ask): Tried {
  if (!backend)
    return failed("not_found", `there is no backend "${request.backend}": give the cluster one with cluster.backend`);
  try {
    const answer = backend({ id, name: request.name, from: { ...from }, body: decode(request.body) });
    if (answer instanceof Promise) throw new TypeError(`backend "${request.backend}" returned a promise: remove async`);
    return { answer: encodeBody(`the answer of backend "${request.backend}"`, answer) };
  } catch (thrown) {
    if (thrown instanceof Unreachable) return thrown.message;
    if (thrown instanceof Reject) return failed("refused", reasonOf(thrown));
    throw thrown;
  }
}
