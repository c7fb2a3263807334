import type { Look } from "../room.ts";
import { namesSize, noNames, sameItems } from "./audience.ts";
import { byteLength } from "./bytes.ts";
import { checkText, limits } from "./limits.ts";
import type { Viewer } from "./messages.ts";

/** Bytes that a viewer counts toward the limit on state, beside its names. */
const overhead = 48;
/** The radius that has no limit. */
const unlimited = -1;
const nowhere: readonly number[] = Object.freeze([]);
const none: readonly Viewer[] = [];

/** The viewer of an actor who has none. */
export function blank(actor: string): Viewer {
  return { actor, groups: noNames, entity: "", point: nowhere, radius: 0 };
}

export function isBlank({ groups, entity, point, radius }: Viewer): boolean {
  return groups.length === 0 && entity === "" && point.length === 0 && radius === 0;
}

/** Each actor's groups, and where it looks from. A viewer is replaced at each change. */
export class Viewers {
  size = 0;
  readonly #byActor = new Map<string, Viewer>();
  /** What each viewer that the turn has changed was before, in order. */
  readonly #edits: Viewer[] = [];

  of(actor: string): Viewer {
    return this.#byActor.get(actor) ?? blank(actor);
  }

  look(actor: string, look: Look | null): void {
    const was = this.of(actor);
    let [entity, point, radius] = ["", nowhere, 0];
    if (look !== null) {
      const from = look?.from;
      radius = look?.radius;
      if (typeof radius !== "number" || !(radius >= 0)) {
        throw new RangeError(`look: the radius is ${radius}: give a number from 0, or Infinity`);
      }
      if (radius === Infinity) {
        radius = unlimited;
      } else if (typeof from === "string") {
        entity =
          from && from === was.entity ? from : checkText("the id of the entity to look from", from, limits.entityID);
        // The host has put there where the entity was when it was removed.
        if (entity === was.entity) point = was.point;
      } else if (Array.isArray(from) && (from.length === 2 || from.length === 3) && [...from].every(Number.isFinite)) {
        point = sameItems(from, was.point) ? was.point : [...from];
      } else {
        const given = Array.isArray(from) ? `[${from.slice(0, 4).join(", ")}]` : String(from);
        throw new TypeError(`look: from is ${given}: give an entity's id, or two or three finite numbers`);
      }
    }
    if (entity === was.entity && radius === was.radius && sameItems(point, was.point)) return;
    this.set({ actor, groups: was.groups, entity, point, radius });
  }

  setGroups(actor: string, given: readonly string[]): void {
    if (!Array.isArray(given)) throw new TypeError("setGroups takes an actor and an array of groups");
    const was = this.of(actor);
    if (sameItems(given, was.groups)) return;
    const groups = [...new Set(Array.from(given, (group) => checkText("a group's name", group)))].sort();
    if (groups.length > limits.groups) {
      throw new RangeError(`"${actor}" would be in ${groups.length} groups: the limit is ${limits.groups}`);
    }
    if (!sameItems(groups, was.groups)) this.set({ ...was, groups });
  }

  drop(actor: string): void {
    if (this.#byActor.has(actor)) this.set(blank(actor));
  }

  set(viewer: Viewer): void {
    this.#edits.push(this.#put(viewer));
  }

  /** Returns the viewer that it replaces. */
  #put(viewer: Viewer): Viewer {
    const was = this.of(viewer.actor);
    this.size += sizeOf(viewer) - sizeOf(was);
    if (isBlank(viewer)) this.#byActor.delete(viewer.actor);
    else this.#byActor.set(viewer.actor, viewer);
    return was;
  }

  /** What `undo` takes, to come back to this moment. */
  get mark(): number {
    return this.#edits.length;
  }

  undo(mark: number): void {
    for (const was of this.#edits.splice(mark).reverse()) this.#put(was);
  }

  /** Lists those that differ from what they were at the last call. One that is gone is blank. */
  report(): readonly Viewer[] {
    if (this.#edits.length === 0) return none;
    const first = new Map<string, Viewer>();
    for (const was of this.#edits.splice(0)) if (!first.has(was.actor)) first.set(was.actor, was);
    const changed: Viewer[] = [];
    for (const was of first.values()) {
      const now = this.of(was.actor);
      const sameLook = now.entity === was.entity && now.radius === was.radius && sameItems(now.point, was.point);
      if (!sameLook || !sameItems(now.groups, was.groups)) changed.push(now);
    }
    return changed;
  }
}

function sizeOf(viewer: Viewer): number {
  return isBlank(viewer)
    ? 0
    : overhead + byteLength(viewer.actor) + byteLength(viewer.entity) + namesSize(viewer.groups);
}
