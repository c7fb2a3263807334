// Checks and encodes what a room asks, by the rules of the Go package internal/game/request.
import type { Lookup, MoveOptions, Place, To } from "../request.ts";
import { byteLength, noBytes } from "./bytes.ts";
import { encodeBody, notFinite } from "./cbor.ts";
import { checkKeys, checkProperties, checkText, limits } from "./limits.ts";
import type { Destination, Request, RequestKind } from "./messages.ts";
import { describe, isPlain } from "./plain.ts";

/** The arguments of one of a room's methods. */
export interface Asked {
  to?: To;
  backend?: string;
  body?: unknown;
  places?: readonly Place[];
}

const codePrefix = "~~code:";
const common = ["context", "timeout"];
const optionsOf: Partial<Record<RequestKind, string[]>> = {
  reserve: [...common, "hold"],
  move: [...common, "hold", "keepSeats"],
};

export function requestID(room: string, counter: number): string {
  return `${room}/r${counter}`;
}

/** It throws if the request is malformed, or over a limit. Its counter is left at 0. */
export function requestOf(kind: RequestKind, name: string, asked: Asked, options: MoveOptions = {}): Request {
  try {
    checkObject("option", options, optionsOf[kind] ?? common);
    return {
      counter: 0,
      kind,
      name: checkText("its name", name),
      context: encodeBody("its context", options.context, limits.requestContext),
      timeout: milliseconds("its time-out", options.timeout, limits.maxRequestTimeout),
      to: kind === "call" ? undefined : destinationOf(kind, asked.to as To),
      backend: kind === "call" ? checkText("the backend's name", asked.backend as string) : "",
      body: encodeFinite("its body", asked.body, limits.gameBody),
      places: "places" in asked ? placesOf(asked.places) : [],
      hold: milliseconds("its hold", options.hold, limits.maxHold),
      keepSeats: Boolean(options.keepSeats),
    };
  } catch (thrown) {
    if (thrown instanceof Error) throw new TypeError(`${kind} "${String(name).slice(0, 80)}": ${thrown.message}`);
    throw thrown;
  }
}

/** The call that a join is held for. */
export function lookupOf(lookup: Lookup): Request {
  checkObject("field of a profile's call", lookup, ["backend", "name", "body", "timeout"]);
  const timeout = milliseconds("the time-out of a held join", lookup.timeout, limits.maxProfileTimeout);
  return requestOf("call", lookup.name ?? "profile", { backend: lookup.backend, body: lookup.body }, { timeout });
}

/** What a request counts toward the limits in bytes. */
export function sizeOf({ name, context, backend, body, places, to }: Request): number {
  const texts = [name, backend, ...(to ? [to.room, to.key, to.type, ...[...to.properties].flat()] : [])];
  const bodies = context.length + body.length + (to?.params.length ?? 0);
  return limits.requestOverhead + byteLength(texts.join("")) + bodies + placesSize(places);
}

function placesSize(places: Request["places"]): number {
  const framing = 8;
  return places.reduce((sum, { actor, payload }) => sum + framing + byteLength(actor) + payload.length, 0);
}

function checkObject(what: string, given: unknown, known: string[]): void {
  if (!isPlain(given)) throw new TypeError(`got ${describe(given)} in place of { ${known.join(", ")} }`);
  checkKeys(what, given, known);
}

/** It rounds up, since 0 asks for the default. */
function milliseconds(what: string, given: number | undefined, most: number): number {
  if (given === undefined) return 0;
  if (typeof given === "number" && given >= 0 && given <= most) return Math.ceil(given);
  throw new RangeError(`${what} is ${given}: give a number of milliseconds, and the limit is ${most}`);
}

function encodeFinite(what: string, value: unknown, limit: number): Uint8Array {
  const body = encodeBody(what, value, limit);
  const problem = notFinite(body);
  if (problem) throw new RangeError(`in ${what}, ${problem}`);
  return body;
}

function destinationOf(kind: RequestKind, to: To): Destination {
  checkObject("field of a destination", to, ["room", "key", "type", "params", "properties", "listed", "reservedOnly"]);
  const text = (what: string, given = "") => (given === "" ? "" : checkText(what, given));
  const [room, key, type] = [text("the room's id", to.room), text("the key", to.key), text("the room type", to.type)];
  const params = encodeFinite("the parameters", to.params, limits.params);
  const properties = Object.entries(to.properties ?? {}).map(([name, value]): [string, string] => {
    if (typeof value !== "string") throw new TypeError(`property "${name}" is not a string`);
    return [checkText("a property's name", name), value.toWellFormed()];
  });
  checkProperties(properties);
  const [listed, reservedOnly] = [Boolean(to.listed), Boolean(to.reservedOnly)];
  if (kind === "create" && !type) throw new TypeError("it names no room type");
  if (!room && !key && !type) throw new TypeError("it names no room: give an id, a key or a type");
  if (room && (key || type)) throw new TypeError("it names a room by its id, and so takes no key or type");
  if (key.startsWith(codePrefix)) throw new TypeError(`keys that begin with "${codePrefix}" are kept for invite codes`);
  if (!type && (params.length + properties.length > 0 || listed || reservedOnly)) {
    throw new TypeError("it describes a room to create, and names no type");
  }
  return { room, key, type, params, properties: new Map(properties), listed, reservedOnly };
}

function placesOf(places: readonly Place[] | undefined): Request["places"] {
  if (!Array.isArray(places)) throw new TypeError(`its actors are ${describe(places)}, not an array`);
  if (places.length === 0 || places.length > limits.places) {
    throw new RangeError(`it names ${places.length} actors: give 1 to ${limits.places}`);
  }
  const named = new Set<string>();
  return Array.from(places, (place: Place) => {
    const bare = typeof place === "string";
    if (!bare) checkObject("field of a place", place, ["actor", "payload"]);
    const actor = checkText("an actor", bare ? place : place.actor);
    if (named.has(actor)) throw new RangeError(`it names "${actor}" twice`);
    named.add(actor);
    return { actor, payload: bare ? noBytes : encodeBody(`the payload for "${actor}"`, place.payload, limits.params) };
  });
}
