import { byteLength } from "./bytes.ts";

/** The host's limits, which a game meets where it can still be undone. Sizes are in bytes, and times in milliseconds. */
export const limits = {
  text: 256,
  entityID: 1024,
  reason: 1024,
  gameBody: 131072,
  propertyBytes: 4096,
  state: 4194304,
  eventOverhead: 32,
  eventBytes: 262144,
  messageBytes: 4194304,
  properties: 32,
  entities: 50000,
  fields: 64,
  timers: 1000,
  groups: 16,
  scale: 1000000000,
  defaultRewind: 500,
  maxRewind: 1000,
  messages: 20000,
  deliveries: 1000000,
  faults: 3,
  nesting: 64,
  params: 16384,
  places: 1000,
  requestContext: 1024,
  requestOverhead: 64,
  hookRequests: 1000,
  hookRequestBytes: 262144,
  maxRequestTimeout: 3600000,
  maxHold: 3600000,
  maxProfileTimeout: 30000,
} as const;

/** How far a hook may fill the room. A player's frame stops at the limit, and leaves a margin for the next tick. */
export function allowance(limit: number, forPlayer: boolean): number {
  return forPlayer ? limit : limit + Math.floor(limit / 32);
}

export function checkSize(what: string, size: number, limit: number): void {
  if (size > limit) throw new RangeError(`${what} is ${size} bytes: the limit is ${limit}`);
}

/** Returns a name or an id as it will be stored. */
export function checkText(what: string, text: string, limit: number = limits.text): string {
  if (typeof text !== "string") throw new TypeError(`${what} is not a string`);
  if (text === "") throw new RangeError(`${what} is empty`);
  checkSize(what, byteLength(text), limit);
  return text.toWellFormed();
}

export function checkKeys(what: string, object: object, known: string[]): void {
  const unknown = Object.keys(object).find((key) => !known.includes(key));
  if (unknown !== undefined) throw new TypeError(`there is no ${what} "${unknown}": choose from ${known.join(", ")}`);
}

export function checkProperties(properties: [name: string, value: string][]): void {
  if (properties.length > limits.properties) {
    throw new RangeError(`there are ${properties.length} properties: the limit is ${limits.properties}`);
  }
  checkSize("the set of properties", byteLength(properties.flat().join("")), limits.propertyBytes);
}

/** Makes any text fit to send as a reason. */
export function cutReason(text: string): string {
  if (byteLength(text) <= limits.reason) return text;
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(limits.reason - "...".length));
  return `${text.slice(0, read)}...`;
}
