import type { Definition } from "../game.ts";
import type { Hooks } from "../hooks.ts";
import type { Pairing } from "../pairing.ts";
import { Reject } from "../reject.ts";
import type { RoomType } from "../room-type.ts";
import { finished } from "./check.ts";
import { describe } from "./plain.ts";

function pairingName(game: Definition): string {
  return `${game.name}.pairing`;
}

/** A game's own room types, and then the one for its pairing. */
export function typesOf(game: Definition): readonly RoomType[] {
  const own = game.types ?? [];
  if (!game.pairing) return own;
  const pairing: RoomType = {
    name: pairingName(game),
    tickRate: 0,
    capacity: 1,
    snapshotInterval: "1m",
    grace: "1s",
    onGraceEnd: "release_seat",
    emptyTimeout: "1d",
    onDrain: "transfer",
    onLoss: "replace",
  };
  return [...own, pairing];
}

/** What runs in a room of a type. The rooms of a game's pairing run none of its other code. */
export function definitionFor(game: Definition, type: string): Definition {
  if (!game.pairing || type !== pairingName(game)) return game;
  const { migrate: _, steppedInput: __, pairing, ...rest } = game;
  return { ...rest, hooks: () => hooksFor(pairing) };
}

function hooksFor(pairing: Pairing): Hooks {
  return {
    created(room) {
      if (room.creator.scope === "player") throw new Reject("a player cannot create a pairing room");
    },
    admit() {
      throw new Reject("a pairing room takes no players");
    },
    roomCommands: {
      pair(_room, { body }) {
        if (!body?.queue || !Array.isArray(body.tickets)) throw new Reject("pair takes a queue and its tickets");
        const matches = finished("pairing", pairing(body.tickets, body.queue));
        if (Array.isArray(matches)) return matches;
        throw new TypeError(`pairing returned ${describe(matches)}: return an array of { teams }, which may be empty`);
      },
    },
  };
}
