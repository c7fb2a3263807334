// The arena's messages for players. The errors of the API and the SDK are written for developers, and are never shown.

import { RoomdError } from "../../../../../../sdk/ts/src/index.ts";
import { Refusal } from "../api.ts";

const byCode: Record<string, string> = {
  blank_name: "Type a name first.",
  bot_name: 'Names that begin with "bot-" belong to the bots.',
  name_in_use: "Someone is playing under that name. Choose another.",
  invalid: "That name cannot be used. Choose another.",
  room_full: "That match is full. Press Play for another.",
  not_found: "That match is over. Press Play for a new one.",
  room_closed: "That match is over. Press Play for a new one.",
  unknown_type: "This server does not run the arena game.",
  left: "You left the match.",
  kicked: "You were removed from the match.",
  replaced: "You joined under this name somewhere else.",
  expired: "You were away for too long, and lost your seat.",
};

export const codeOf = (error: unknown): string =>
  error instanceof Refusal || error instanceof RoomdError ? error.code : "";

export const explain = (code: string): string =>
  byCode[code] ?? "The game cannot be reached just now. Try again in a moment.";
