import { Reject } from "../reject.ts";
import { finished } from "./check.ts";
import { reasonOf } from "./events.ts";
import { commandOf, findHandler, runHandler } from "./handlers.ts";
import { allowance, checkSize, limits } from "./limits.ts";
import type { LiveRoom } from "./live-room.ts";
import type { Fault, Frame, Input } from "./messages.ts";
import type { Transactions } from "./transactions.ts";

/** What an input may add by only changing numbers, whose encodings vary in length. */
const slightGrowth = 64;

/**
 * Runs the inputs' handlers and then `tick`, as one transaction. If a handler throws, all is undone and run again
 * without that input. `at` is called with each input before its handler, and with none after the last.
 */
export function runTick(game: Transactions, given: Input[], at: (input: Input | undefined) => void): void {
  const { room } = game;
  game.save();
  let inputs = given;
  let unreadable: Fault[] = [];
  // Measuring after each input is slow, and only a full room needs it.
  let measuring = inputs.length > 0 && room.world.size + room.restSize > limits.state;
  while (!room.values.ending && (game.hooks.tick || inputs.length > 0)) {
    let culprit: Frame | undefined;
    room.output.beginHook(0);
    unreadable = [];
    const failure = game.attempt(false, () => {
      room.forPlayer = true;
      let size = measuring ? sizeOf(room) : 0;
      for (const input of inputs) {
        if (!room.seat(input.actor) || room.values.ending) continue;
        culprit = input;
        at(input);
        const cause = runInput(game, input);
        if (cause) unreadable.push({ actor: input.actor, input: input.name, unreadable: true, cause, stack: "" });
        if (measuring) size = checkGrowth(room, size);
      }
      culprit = undefined;
      at(undefined);
      room.forPlayer = false;
      if (!room.values.ending) game.call("tick", room);
    });
    if (!failure) break;
    if (culprit) {
      const { actor, name } = culprit;
      at(undefined);
      game.blame(actor, name, failure);
      const often = game.failedOften(actor);
      inputs = inputs.filter((input) => input !== culprit && !(often && input.actor === actor));
    } else if (game.unstorable && inputs.length > 0 && !measuring) {
      // An input may have filled the room, or left a value that no field can hold, which only measuring finds.
      measuring = true;
      game.reset();
    } else {
      throw failure;
    }
  }
  for (const fault of unreadable) game.faults.push(fault);
}

/** Returns why the input could not be read, if it could not. */
function runInput(game: Transactions, input: Frame): string | undefined {
  const handler = findHandler(game.hooks.inputs, input.name);
  if (!handler) return "the game has no input of that name";
  game.enter(`inputs.${input.name}`);
  const checked = commandOf(handler, input);
  if (checked instanceof Reject) return reasonOf(checked);
  finished(game.hook, runHandler(game.hooks.inputs, handler, game.room, checked));
  return undefined;
}

function sizeOf(room: LiveRoom): number {
  return room.world.measure() + room.restSize;
}

/** Throws if the last input has added to a full room. Slight growth may use half of the margin, so that others can still move. */
function checkGrowth(room: LiveRoom, before: number): number {
  const after = sizeOf(room);
  const halfMargin = (limits.state + allowance(limits.state, false)) / 2;
  if (after - before > slightGrowth || (after > before && after > halfMargin)) {
    checkSize("the room's declared state", after, limits.state);
  }
  return after;
}
