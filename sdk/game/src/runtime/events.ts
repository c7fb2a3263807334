import type { Join } from "../hooks.ts";
import { Reject, RoomFull } from "../reject.ts";
import { noBytes } from "./bytes.ts";
import { decode, encodeBody } from "./cbor.ts";
import { finished } from "./check.ts";
import { commandOf, findHandler, runHandler } from "./handlers.ts";
import { cutReason } from "./limits.ts";
import type { Frame, JoinRequest, Outcome, TurnEvent } from "./messages.ts";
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
    case "left": {
      const seat = room.unseat(event.actor);
      if (!seat) break;
      seatHook(game, event, () => game.call("left", room, seat, event.reason));
      room.forget(seat.actor);
      break;
    }
    case "graceStarted":
    case "graceEnded": {
      const { actor } = event;
      if (!room.seat(actor)) break;
      const inGrace = event.type === "graceStarted";
      room.setSeats(room.seats.map((seat) => (seat.actor === actor ? { ...seat, inGrace } : seat)));
      seatHook(game, event, () =>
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

/** Runs a hook about a change to a seat. The change stands even if the hook fails. */
function seatHook(game: Transactions, event: TurnEvent & { actor: string }, run: () => void): void {
  const failure = event.failed ? undefined : game.attempt(false, run);
  if (failure) game.blame(event.actor, "", failure);
}

/** Never empty, which would mean acceptance. */
export function reasonOf(rejection: Reject): string {
  return cutReason(String(rejection.message)) || "refused";
}

/** Runs a join or a command as a transaction. A player is not told the cause of a failure. */
function request(game: Transactions, event: TurnEvent & { actor: string }, run: () => Uint8Array): Outcome {
  const failed = `the ${event.type} made the game fail`;
  const outcome: Outcome = { event: event.id, answer: noBytes, rejection: "", full: false };
  if (event.failed || game.failedOften(event.actor)) return { ...outcome, rejection: failed };
  let answer = noBytes;
  const failure = game.attempt(true, () => {
    answer = run();
  });
  if (!failure) {
    game.room.output.answered(answer.length);
    return { ...outcome, answer };
  }
  const { cause } = failure;
  if (cause instanceof Reject) {
    return { ...outcome, rejection: reasonOf(cause), full: event.type === "join" && cause instanceof RoomFull };
  }
  game.blame(event.actor, "", failure);
  return { ...outcome, rejection: event.actor === "" ? cutReason(`${failed}: ${failure.message}`) : failed };
}

function join(game: Transactions, request: JoinRequest): Uint8Array {
  const { room } = game;
  const { actor, spectator, reserved, awaited } = request;
  if (room.seat(actor)) return noBytes;
  if (room.values.kicks.some((kick) => kick.actor === actor))
    throw new Reject("the actor was just kicked from the room");
  if (room.locked && !reserved) throw new Reject("the room is locked");
  const claims = JSON.parse(request.claimsJSON || "{}");
  const asked: Join = { actor, spectator, reserved, awaited, claims, payload: decode(request.payload) ?? undefined };
  game.call("admit", room, asked);
  // The hook may have kicked someone to make way.
  game.runLeftForKicked();
  room.setSeats([...room.seats, { actor, spectator, inGrace: false }]);
  game.call("joined", room, asked);
  return noBytes;
}

function command(game: Transactions, frame: Frame): Uint8Array {
  const { room, hooks } = game;
  const group = frame.actor === "" ? "backendCommands" : "commands";
  if (frame.actor !== "" && !room.seat(frame.actor)) throw new Reject("the actor has no seat in the room");
  const handler = findHandler(hooks[group], frame.name);
  if (!handler) {
    const why = frame.actor === "" && !hooks.backendCommands ? ": the game takes none from backends" : "";
    throw new Reject(`unknown command ${JSON.stringify(frame.name)}${why}`);
  }
  game.enter(`${group}.${frame.name}`);
  const checked = commandOf(handler, frame);
  if (checked instanceof Reject) throw checked;
  return encodeBody(
    `the answer to "${frame.name}"`,
    finished(game.hook, runHandler(hooks[group], handler, room, checked)),
  );
}
