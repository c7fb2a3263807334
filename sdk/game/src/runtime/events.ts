import type { Handlers, Join, RoomHandlers } from "../hooks.ts";
import { Reject, RoomFull } from "../reject.ts";
import type { Lookup, Reservation } from "../request.ts";
import { noBytes } from "./bytes.ts";
import { decode, encodeBody } from "./cbor.ts";
import { finished } from "./check.ts";
import { bodyOf, commandOf, findHandler, runHandler } from "./handlers.ts";
import { cutReason } from "./limits.ts";
import type { HeldPlace, JoinRequest, Outcome, Replied, TurnEvent } from "./messages.ts";
import { lookupOf, requestID } from "./request.ts";
import type { Transactions } from "./transactions.ts";

/** Runs the hooks of one event. A join or a command has an outcome. */
export function handle(game: Transactions, event: TurnEvent): Outcome | undefined {
  const { room } = game;
  room.output.beginHook(event.id);
  switch (event.type) {
    case "join":
      return request(game, event, () => join(game, event));
    case "command":
      return request(game, event, () => command(game, event));
    case "reply":
      contained(game, event, () => reply(game, event));
      break;
    case "noShow":
      contained(game, event, () => game.call("noShow", room, reservationOf(event.reservation)));
      break;
    case "left": {
      const seat = room.roster.remove(event.actor);
      if (!seat) break;
      contained(game, event, () => game.call("left", room, seat, event.reason));
      room.forget(seat.actor);
      break;
    }
    case "graceStarted":
    case "graceEnded": {
      const { actor } = event;
      const seat = room.seat(actor);
      if (!seat) break;
      room.roster.set({ ...seat, inGrace: event.type === "graceStarted" });
      contained(game, event, () =>
        event.type === "graceStarted"
          ? game.call("graceStarted", room, actor, (room.time + event.left) / 1000)
          : game.call("graceEnded", room, actor, event.returned),
      );
      break;
    }
    case "timer":
      // It may have been cancelled, or set anew, since the host found it due.
      if (room.timers.get(event.name) !== event.due) break;
      room.editTimer(event.name, undefined);
      game.call("timer", room, event.name);
      break;
    case "notice":
      game.call("notice", room, {
        action: event.action,
        reason: event.reason,
        deadline: (room.time + event.left) / 1000,
      });
      break;
    case "closing":
      room.close(game.call("closing", room, event.reason));
      break;
  }
  game.runLeftForKicked();
  return undefined;
}

/** Runs a hook about something that stands even if the hook fails, such as a change to a seat. */
function contained(game: Transactions, event: TurnEvent, run: () => void): void {
  const failure = event.failed ? undefined : game.attempt(false, run);
  if (failure) game.blame("actor" in event ? event.actor : "", "", failure);
}

/** Never empty, which would mean acceptance. */
export function reasonOf(rejection: Reject): string {
  return cutReason(String(rejection.message)) || "refused";
}

/** Runs a join or a command as a transaction. A player is not told the cause of a failure. */
function request(game: Transactions, event: TurnEvent & { actor: string }, run: () => Partial<Outcome>): Outcome {
  const failed = `the ${event.type} made the game fail`;
  const outcome: Outcome = { event: event.id, answer: noBytes, rejection: "", full: false, hold: undefined };
  if (event.failed || game.failedOften(event.actor)) return { ...outcome, rejection: failed };
  let done = outcome;
  const failure = game.attempt(true, () => {
    done = { ...outcome, ...run() };
  });
  if (!failure) {
    game.room.output.answered(done.answer.length + (done.hold?.body.length ?? 0));
    return done;
  }
  const { cause } = failure;
  if (cause instanceof Reject) {
    return { ...outcome, rejection: reasonOf(cause), full: event.type === "join" && cause instanceof RoomFull };
  }
  game.blame(event.actor, "", failure);
  return { ...outcome, rejection: event.actor === "" ? cutReason(`${failed}: ${failure.message}`) : failed };
}

function reservationOf({ actor, from, payload }: HeldPlace): Reservation {
  return { actor, from: from && { ...from }, payload: decode(payload) ?? undefined };
}

function join(game: Transactions, request: JoinRequest): Partial<Outcome> {
  const { room } = game;
  const { actor, spectator, reserved, awaited, reservation, profile } = request;
  if (room.seat(actor)) return {};
  if (room.values.kicks.some((kick) => kick.actor === actor))
    throw new Reject("the actor was just kicked from the room");
  if (room.locked && !reserved && !reservation) throw new Reject("the room is locked");
  const asked: Join = {
    actor,
    spectator,
    reserved,
    awaited,
    claims: JSON.parse(request.claimsJSON || "{}"),
    payload: decode(request.payload) ?? undefined,
    reservation: reservation && reservationOf(reservation),
    profile: decode(profile ?? noBytes) ?? undefined,
  };
  const lookup = !profile && game.call("profile", room, asked);
  if (lookup) return { hold: lookupOf(lookup as Lookup) };
  game.call("admit", room, asked);
  // The hook may have kicked someone to make way.
  game.runLeftForKicked();
  room.roster.set({ actor, spectator, inGrace: false });
  game.call("joined", room, asked);
  return {};
}

function command(game: Transactions, frame: TurnEvent & { type: "command" }): Partial<Outcome> {
  const { room, hooks } = game;
  const { actor, name, from } = frame;
  const group = from ? "roomCommands" : actor === "" ? "backendCommands" : "commands";
  if (actor !== "" && !room.seat(actor)) throw new Reject("the actor has no seat in the room");
  const handler = findHandler<(Handlers | RoomHandlers)[string]>(hooks[group], name);
  if (!handler) {
    const why = actor === "" && !hooks[group] ? `: the game takes none from ${from ? "rooms" : "backends"}` : "";
    throw new Reject(`unknown command ${JSON.stringify(name)}${why}`);
  }
  game.enter(`${group}.${name}`);
  const checked = commandOf(handler, frame);
  if (checked instanceof Reject) throw checked;
  const given = from ? { name, body: checked.body, from: { ...from } } : checked;
  return {
    answer: encodeBody(`the answer to "${name}"`, finished(game.hook, runHandler(hooks[group], handler, room, given))),
  };
}

function reply(game: Transactions, replied: Replied): void {
  const { room, hooks } = game;
  const { name, arrived, missing } = replied;
  const handler = findHandler(hooks.replies, name);
  if (!handler) return;
  game.enter(`replies.${name}`);
  const schemas = typeof handler === "function" ? undefined : handler;
  const context = bodyOf("the context", schemas?.context, replied.context);
  if (context instanceof Reject) throw new TypeError(`its context fails the schema: ${context.message}`);
  const answer = replied.failure ? undefined : bodyOf("the answer", schemas?.answer, replied.answer);
  const outcome =
    answer instanceof Reject
      ? { failure: { code: "bad_answer", message: reasonOf(answer) }, answer: undefined }
      : { failure: replied.failure, answer };
  const id = requestID(room.id, replied.counter);
  const given = { id, name, context, room: replied.room, arrived, missing, ...outcome };
  finished(game.hook, runHandler(hooks.replies, handler, room, given));
}
