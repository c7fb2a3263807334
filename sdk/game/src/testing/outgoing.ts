import { noBytes } from "../runtime/bytes.ts";
import { limits } from "../runtime/limits.ts";
import type { Request } from "../runtime/messages.ts";
import { requestID, sizeOf } from "../runtime/request.ts";
import { type Answer, actorsOf, failed, onlyFinds } from "./errands.ts";
import type { Host } from "./host.ts";
import type { Moved, Sent } from "./model.ts";

/** A host's defaults and bounds for requests. Sizes are in bytes, and times in milliseconds. */
export const requestLimits = {
  timeout: 10000,
  hold: 30000,
  profileTimeout: 5000,
  sentRequests: 4096,
  sentBytes: 524288,
} as const;

/** How long past its hold a move waits to hear of its players, in milliseconds. */
const arrivalMargin = 300_000;

export function holdOf(request: Request): number {
  return (request.hold || requestLimits.hold) * 1000;
}

/** A request that waits for its reply. */
interface Waiting {
  sent: Sent;
  /** Whether each player of a move has arrived, for those that are settled. What is stored follows once the game knows. */
  readonly arrived: Map<string, boolean>;
}

/** What a room has asked of others. Each request is stored until the game has handled its reply, and a new host sends it again. */
export class Outgoing {
  readonly #host: Host;
  readonly #moving = new Map<string, Waiting>();
  #bytes = 0;

  constructor(host: Host) {
    this.#host = host;
  }

  resume(): void {
    for (const sent of [...this.#host.state.sent.values()]) this.#add(sent);
  }

  get anyMoving(): boolean {
    return this.#moving.size > 0;
  }

  moves(actor: string): boolean {
    return this.#moving.has(actor);
  }

  /** Whether an actor's seat here is held until it has one in another room. */
  inTransit(actor: string): boolean {
    return this.#moving.get(actor)?.sent.request.keepSeats === false;
  }

  /** Where an actor has been told to go. */
  noteFor(actor: string): Moved | undefined {
    const waiting = this.#moving.get(actor);
    if (!waiting?.sent.reserved || waiting.arrived.has(actor)) return undefined;
    const { id, request } = waiting.sent;
    return { id, roomId: request.to?.room ?? "", name: request.name, keepsSeat: request.keepSeats };
  }

  take(requests: readonly Request[]): void {
    const { state, spec, seats } = this.#host;
    for (const request of requests) {
      const timeout = request.timeout || (request.kind === "watch" ? limits.maxRequestTimeout : requestLimits.timeout);
      const refusal = this.#refuse(request);
      this.#add({
        id: requestID(spec.id, request.counter),
        request: refusal ? emptied(request, request.to?.room) : request,
        deadline: state.time + timeout * 1000,
        refusal,
        reserved: false,
        arrived: [],
        missing: request.kind === "move" ? actorsOf(request).filter((actor) => !seats.find(actor)) : [],
      });
    }
  }

  #refuse(request: Request): Answer | undefined {
    const { sentRequests, sentBytes } = requestLimits;
    if (this.#host.state.sent.size >= sentRequests || this.#bytes + sizeOf(request) > sentBytes) {
      return failed(
        "limit",
        `too many requests wait for their replies: the limit is ${sentRequests}, or ${sentBytes} bytes`,
      );
    }
    const taken = request.kind === "move" && actorsOf(request).find((actor) => this.moves(actor));
    return taken ? failed("refused", `"${taken}" is being moved already`) : undefined;
  }

  #add(sent: Sent): void {
    const waiting: Waiting = { sent, arrived: new Map() };
    settle(waiting, sent.arrived, sent.missing);
    if (sent.request.kind === "move" && !sent.refusal) {
      for (const actor of actorsOf(sent.request)) if (!waiting.arrived.has(actor)) this.#moving.set(actor, waiting);
    }
    this.#bytes += sizeOf(sent.request);
    this.#advance(waiting, {});
  }

  #put(waiting: Waiting, changes: Partial<Sent>): void {
    if (changes.request) this.#bytes += sizeOf(changes.request) - sizeOf(waiting.sent.request);
    waiting.sent = { ...waiting.sent, ...changes };
    this.#host.state.sent.set(waiting.sent.id, waiting.sent);
    this.#host.noteChange();
  }

  /** Stores a request as it now stands, and takes its next step. */
  #advance(waiting: Waiting, changes: Partial<Sent>): void {
    this.#put(waiting, changes);
    this.#host.storeSoon();
    this.#step(waiting);
  }

  #step(waiting: Waiting): void {
    const { errands, sender: from } = this.#host;
    const { id, refusal, reserved, deadline, request: whole } = waiting.sent;
    const request = { ...whole, places: whole.places.filter(({ actor }) => !waiting.arrived.has(actor)) };
    if (refusal || (request.kind === "move" && request.places.length === 0)) {
      this.#reply(waiting, refusal ?? {});
      return;
    }
    errands.start({ id, from, request, reserved }, deadline, (answer) =>
      reserved ? this.#heardOfMovers(waiting, request, answer) : this.#stepDone(waiting, answer),
    );
  }

  #stepDone(waiting: Waiting, answer: Answer): void {
    const { request } = waiting.sent;
    if (!answer.failure && onlyFinds(request)) {
      this.#advance(waiting, { request: { ...request, to: emptied(request, answer.room).to } });
    } else if (!answer.failure && request.kind === "move") {
      const deadline = this.#host.state.time + holdOf(request) + arrivalMargin * 1000;
      this.#advance(waiting, { request: emptied(request, answer.room ?? request.to?.room), reserved: true, deadline });
    } else {
      this.#reply(waiting, answer);
    }
  }

  #heardOfMovers(waiting: Waiting, asked: Request, answer: Answer): void {
    const host = this.#host;
    if (answer.failure?.code === "timed_out") {
      this.#reply(waiting, answer);
      return;
    }
    // After any other failure, the other room is gone.
    const { arrived = [], missing = answer.failure ? actorsOf(asked) : [] } = answer;
    settle(waiting, arrived, missing);
    for (const actor of asked.keepSeats ? [] : arrived) {
      const seat = host.seats.find(actor);
      if (seat && !seat.leaving) host.seats.depart(seat, "moved");
    }
    host.tellGame({
      events: [],
      settle: () => {
        const { sent } = waiting;
        this.#put(waiting, { arrived: [...sent.arrived, ...arrived], missing: [...sent.missing, ...missing] });
        this.#release(waiting, [...arrived, ...missing]);
      },
    });
    this.#step(waiting);
  }

  #release(waiting: Waiting, actors: string[]): void {
    for (const actor of actors) if (this.#moving.get(actor) === waiting) this.#moving.delete(actor);
  }

  #reply(waiting: Waiting, given: Answer): void {
    const host = this.#host;
    const { id, request } = waiting.sent;
    const { counter, name, context } = request;
    const { failure, answer = noBytes, room = request.to?.room ?? "" } = given;
    const movers = request.kind === "move" ? actorsOf(request) : [];
    const arrived = movers.filter((actor) => waiting.arrived.get(actor));
    const missing =
      (request.kind === "watch" && given.missing) || movers.filter((actor) => !waiting.arrived.get(actor));
    host.tellGame({
      events: [{ type: "reply", counter, name, context, failure, room, answer, arrived, missing }],
      cause: `reply ${counter}`,
      settle: () => {
        this.#release(waiting, movers);
        host.state.sent.delete(id);
        this.#bytes -= sizeOf(request);
        host.noteChange();
      },
    });
  }
}

function settle(waiting: Waiting, arrived: readonly string[], missing: readonly string[]): void {
  for (const actor of missing) waiting.arrived.set(actor, false);
  for (const actor of arrived) waiting.arrived.set(actor, true);
}

/** Leaves of a request what its reply needs. */
function emptied(request: Request, room = ""): Request {
  return {
    ...request,
    to: { room, key: "", type: "", params: noBytes, properties: new Map(), listed: false, reservedOnly: false },
    body: noBytes,
    places: request.places.map(({ actor }) => ({ actor, payload: noBytes })),
  };
}
