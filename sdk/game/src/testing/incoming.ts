// How a room takes other rooms' requests. It remembers each, so that a repeat has no effect.
import { noBytes } from "../runtime/bytes.ts";
import { type Answer, type Ask, actorsOf, failed, type Tried } from "./errands.ts";
import { holdPlaces } from "./holds.ts";
import type { Host } from "./host.ts";
import { holdOf } from "./outgoing.ts";

export function receive(host: Host, ask: Ask): Tried {
  const { state, spec } = host;
  const { decided } = host.closing;
  const receipt = state.received.get(ask.id);
  const closed = decided && failed("room_closed", `room ${spec.id} is closed (${decided.reason})`);
  if (ask.reserved) return newsOfMovers(host, ask);
  if (ask.request.kind === "watch") return host.closing.ending ? closed : newsOfWatched(host, ask);
  if (receipt || closed || host.closing.begun) return receipt?.answer ?? closed;
  if (ask.request.kind !== "command") return reserve(host, ask);
  state.received.set(ask.id, { command: ask, arrived: [] });
  host.storeSoon();
  queueCommand(host, ask);
  return undefined;
}

/** Gives a new host's game the commands that were stored, and not yet applied. */
export function resumeCommands(host: Host): void {
  for (const { command } of host.state.received.values()) if (command) queueCommand(host, command);
}

function queueCommand(host: Host, { id, from, request: { name, body } }: Ask): void {
  host.queue.add({
    events: [{ type: "command", actor: "", name, body, from }],
    cause: `command ${id}`,
    settle(outcome) {
      const answer = outcome?.rejection ? failed("refused", outcome.rejection) : { answer: outcome?.answer ?? noBytes };
      host.state.received.set(id, { answer, arrived: [] });
      host.storeSoon();
    },
  });
}

function reserve(host: Host, { id, from, request }: Ask): Tried {
  const { spec, state, seats, outgoing } = host;
  const busy = actorsOf(request).find((actor) => {
    const seat = seats.find(actor);
    return seats.applicant?.actor === actor || (seat && (seat.leaving || outgoing.inTransit(actor)));
  });
  if (busy) return `"${busy}" is just joining or leaving room ${spec.id}`;
  const refusal = host.holds.refuse(from, request.places);
  if (refusal) state.received.set(id, { answer: refusal, arrived: [] });
  else holdPlaces(spec, state, { id, from, places: request.places, ends: state.time + holdOf(request) });
  host.storeSoon();
  return refusal ?? {};
}

function newsOfMovers({ state, closing }: Host, { id, request }: Ask): Answer | undefined {
  const came = state.received.get(id)?.arrived ?? [];
  const settled = actorsOf(request).filter((actor) => closing.ending || state.holds.get(actor)?.request !== id);
  if (settled.length === 0) return undefined;
  return {
    arrived: settled.filter((actor) => came.includes(actor)),
    missing: settled.filter((actor) => !came.includes(actor)),
  };
}

function newsOfWatched({ state, seats }: Host, { request }: Ask): Answer | undefined {
  const missing = actorsOf(request).filter((actor) => !seats.find(actor) && !state.holds.has(actor));
  return missing.length > 0 ? { missing } : undefined;
}
