import type { Audience } from "../kind.ts";
import { byteLength } from "./bytes.ts";
import { limits } from "./limits.ts";
import type { Recipients } from "./messages.ts";
import { isPlain } from "./plain.ts";

export const noNames: readonly string[] = Object.freeze([]);

/** Sorts an audience, and drops the names that no actor or group can have. */
export function recipientsOf(audience: Audience): Recipients {
  if (audience === "everyone") return undefined;
  const given: unknown = Array.isArray(audience) ? { actors: audience } : audience;
  if (!isPlain(given) || Object.keys(given).some((key) => key !== "actors" && key !== "groups")) throw misshapen();
  return { actors: namesOf(given.actors), groups: namesOf(given.groups) };
}

function namesOf(names: unknown): readonly string[] {
  if (names === undefined) return noNames;
  if (!Array.isArray(names) || names.some((name) => typeof name !== "string")) throw misshapen();
  const possible = (name: string) => name !== "" && name.isWellFormed() && byteLength(name) <= limits.text;
  return [...new Set<string>(names)].filter(possible).sort();
}

function misshapen(): TypeError {
  return new TypeError(`an audience is "everyone", an array of actors, or { actors, groups } with an array in each`);
}

/** Returns a copy, in the form that a game would write. */
export function audienceOf(recipients: Recipients): Audience {
  if (!recipients) return "everyone";
  const [actors, groups] = [[...recipients.actors], [...recipients.groups]];
  return groups.length > 0 ? { actors, groups } : actors;
}

export function sameItems<T>(a: readonly T[], b: readonly T[]): boolean {
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i]) return false;
  return true;
}

export function sameRecipients(a: Recipients, b: Recipients): boolean {
  return a && b ? sameItems(a.actors, b.actors) && sameItems(a.groups, b.groups) : a === b;
}

/** What a list of actors or groups counts toward the limit on state. */
export function namesSize(names: readonly string[]): number {
  return names.reduce((sum, name) => sum + 3 + byteLength(name), 0);
}

export function audienceSize(recipients: Recipients): number {
  return recipients ? namesSize(recipients.actors) + namesSize(recipients.groups) : 0;
}
