import type { Definition } from "../game.ts";
import type { Hooks } from "../hooks.ts";
import { Layout } from "./layout.ts";
import { checkKeys, checkText, limits } from "./limits.ts";
import type { Declaration } from "./messages.ts";
import { describe, isPlain, type Plain } from "./plain.ts";

// Nothing runs tsc before a deploy, so these repeat the part of its work that a typo could hide behind.

const gameKeys = [
  "name",
  "version",
  "reads",
  "migrate",
  "kinds",
  "types",
  "steppedInput",
  "maxRewind",
  "pairing",
  "hooks",
];
const handlerKeys = ["commands", "backendCommands", "roomCommands", "replies", "inputs"];
const hookKeys = [
  ...["created", "resumed", "admit", "joined", "left", "graceStarted", "graceEnded", "timer", "notice", "tick"],
  ...["profile", "noShow", "closing", "dispose", ...handlerKeys],
];

export function checkGame(game: Definition): void {
  if (typeof game.name !== "string" || !/^[\w.-]{1,64}$/.test(game.name)) {
    throw new TypeError(
      `a game's name must be 1 to 64 letters, digits, ".", "_" or "-", not ${JSON.stringify(game.name)}`,
    );
  }
  const refuse = (why: string) => new TypeError(`game "${game.name}": ${why}`);
  checkKeys("option", game, gameKeys);
  const [oldest, newest] = readsOf(game);
  if (![oldest, game.version, newest].every((version) => version >= 1 && version === version >>> 0)) {
    throw refuse("its version, and those that it reads, must be whole numbers from 1");
  }
  if (game.version < oldest || game.version > newest) {
    throw refuse(`it reads versions ${oldest} to ${newest}, but not ${game.version}, which it writes`);
  }
  if (typeof game.hooks !== "function")
    throw refuse("its hooks must be a function that makes them: hooks: () => ({ ... })");
  if (game.pairing !== undefined) checkFunction("pairing", game.pairing);
  if (game.steppedInput !== undefined) checkText(`game "${game.name}": its steppedInput`, game.steppedInput);
  const rewind = rewindOf(game);
  if (!Number.isInteger(rewind) || rewind < 1 || rewind > limits.maxRewind) {
    throw refuse(`its maxRewind is ${rewind}: give a whole number of milliseconds from 1 to ${limits.maxRewind}`);
  }
  const names = new Set<string>();
  for (const [i, kind] of (game.kinds ?? []).entries()) {
    if (!(kind?.layout instanceof Layout)) throw refuse(`its kinds[${i}] was not made by kind()`);
    if (names.has(kind.name)) throw refuse(`kind "${kind.name}" is listed twice`);
    names.add(kind.name);
  }
}

export function readsOf(game: Definition): [oldest: number, newest: number] {
  return [game.reads?.oldest ?? game.version, game.reads?.newest ?? game.version];
}

export function layoutsOf(game: Definition): Layout[] {
  return (game.kinds ?? []).map((kind) => kind.layout);
}

/** In milliseconds. */
export function rewindOf(game: Definition): number {
  return game.maxRewind ?? limits.defaultRewind;
}

export function declarationOf(game: Definition): Declaration {
  const layouts = layoutsOf(game);
  return {
    version: game.version,
    kinds: new Map(layouts.map((layout) => [layout.name, layout.fingerprint])),
    traits: new Map(layouts.map((layout) => [layout.name, layout.traits])),
    steppedInput: game.steppedInput ?? "",
    maxRewind: game.maxRewind ?? 0,
  };
}

function notAtOnce(hook: string, what: string): TypeError {
  return new TypeError(
    `${hook} ${what}, and a hook must finish at once. Remove async: await what the game needs at the top level of its ` +
      "file, wait with room.setTimer, and leave other slow work to a backend, through room.call or the profile hook",
  );
}

/** Returns what a hook returned, unless that is a promise. */
export function finished<T>(hook: string, returned: T): T {
  if (typeof (returned as PromiseLike<unknown> | undefined)?.then !== "function") return returned;
  // The promise is likely to fail as well, for using the room too late.
  Promise.resolve(returned).catch(() => {});
  throw notAtOnce(hook, "returned a promise");
}

function checkFunction(name: string, hook: unknown): void {
  if (typeof hook !== "function") throw new TypeError(`${name} is ${describe(hook)}, not a function`);
  if (hook.constructor.name === "AsyncFunction") throw notAtOnce(name, "returns a promise");
}

function checkSchemas(group: string, name: string, handler: Plain): void {
  const optional = ["answer", "context"];
  if (group === "replies") checkKeys(`field of replies.${name}`, handler, [...optional, "run"]);
  for (const part of group === "replies" ? optional.filter((part) => handler[part] !== undefined) : ["body"]) {
    if (!Object(handler[part])["~standard"]) {
      throw new TypeError(`the ${part} of ${group}.${name} is not a Standard Schema, such as zod and valibot make`);
    }
  }
}

/** Makes a room's hooks, and checks them. */
export function makeHooks(game: Definition): Hooks {
  const hooks = finished("hooks", game.hooks());
  if (!isPlain(hooks)) throw new TypeError(`hooks returned ${describe(hooks)}: write hooks: () => ({ ... })`);
  checkKeys("hook", hooks, hookKeys);
  for (const [key, hook] of Object.entries(hooks)) {
    if (hook === undefined) continue;
    if (!handlerKeys.includes(key)) {
      checkFunction(key, hook);
      continue;
    }
    if (!isPlain(hook)) throw new TypeError(`${key} is ${describe(hook)}, not an object of handlers by name`);
    for (const [name, handler] of Object.entries(hook)) {
      checkFunction(`${key}.${name}`, isPlain(handler) ? handler.run : handler);
      if (isPlain(handler)) checkSchemas(key, name, handler);
    }
  }
  if (game.steppedInput !== undefined && !Object.hasOwn(hooks.inputs ?? {}, game.steppedInput)) {
    throw new TypeError(`steppedInput is "${game.steppedInput}", and inputs has no handler of that name`);
  }
  return hooks;
}
