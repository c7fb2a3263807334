import type { KindsOf, Received } from "./contract.ts";
import { same, type Value } from "./value.ts";
import type { Update } from "./wire.ts";

/** One piece of a room's declared state, as it was at one tick. */
export interface Entity {
  readonly id: string;
  readonly kind: string;
  readonly fields: { readonly [name: string]: Value };
}

/** An entity of a game: a union of its kinds, which a test of `kind` narrows. The second argument picks some. */
export type EntityOf<Game, Kind extends keyof KindsOf<Game> = keyof KindsOf<Game>> = string extends Kind
  ? Entity
  : { [K in Kind]: { readonly id: string; readonly kind: K; readonly fields: Received<KindsOf<Game>[K]> } }[Kind];

/** An entity of one kind, also for a client that names no game. */
export type OfKind<Game, Kind> = EntityOf<Game> & { readonly kind: Kind };

/** What a session could see at one tick. It never changes, so it can be kept, to interpolate from. */
export interface View<Game = unknown> {
  readonly epoch: number;
  /** May go back when the epoch rises. */
  readonly tick: number;
  /** The room's clock at this update. That clock stands still while the room has no authority. */
  readonly timeMs: number;
  /** The last of the session's inputs that the view reflects, or 0. */
  readonly lastInput: number;
  /** By id, in the order in which they came into view. An entity that did not change is the same object as before. */
  readonly entities: ReadonlyMap<string, EntityOf<Game>>;
}

/**
 * One difference between a view and the one before it. A hidden entity may still exist; a removed one does not.
 * An update has one for each entity, so an id that was spawned again has two: the old entity goes first.
 */
export interface Change<Game = unknown> {
  readonly op: "shown" | "changed" | "hidden" | "removed";
  /** The new value, or the last one seen if it is hidden or removed. */
  readonly entity: EntityOf<Game>;
}

/** A session's copy of the entities that it may see. After it throws, only a full update makes it whole. */
export class Replica {
  view: View = { epoch: 0, tick: 0, timeMs: 0, lastInput: 0, entities: new Map() };
  #entities = new Map<string, Entity>();
  #ids = new Map<number, string>();
  #handles = new Map<string, number>();
  /** The ids to which this update has given a value. */
  readonly #written = new Set<string>();
  /** How each id first left the view in this update. */
  readonly #dropped = new Map<string, { op: "hidden" | "removed"; handle: number }>();

  apply(update: Update, epoch: number): Change[] {
    const before = this.view.entities;
    this.#entities = new Map(update.full ? [] : before);
    this.#written.clear();
    this.#dropped.clear();
    if (update.full) {
      this.#ids.clear();
      this.#handles.clear();
    }
    for (const handle of update.removed ?? []) this.#drop(handle, "removed");
    for (const handle of update.hidden ?? []) this.#drop(handle, "hidden");
    for (const { handle = 0, id, kind, fields = {} } of update.shown ?? []) this.#show(handle, { id, kind, fields });
    for (const { handle = 0, fields } of update.patched ?? []) {
      const old = this.#get(handle);
      if (!old) throw new Error(`handle ${handle} changed but is not in view`);
      this.#put({ ...old, fields: { ...old.fields, ...fields } });
    }
    const { tick = 0, timeMs = 0, lastInput = 0 } = update;
    this.view = { epoch, tick, timeMs, lastInput, entities: this.#entities };
    return this.#changesSince(before, update.full ?? false);
  }

  #get(handle: number | undefined): Entity | undefined {
    const id = handle === undefined ? undefined : this.#ids.get(handle);
    return id === undefined ? undefined : this.#entities.get(id);
  }

  #put(entity: Entity): void {
    this.#entities.set(entity.id, entity);
    this.#written.add(entity.id);
  }

  #drop(handle: number | undefined, op: "hidden" | "removed"): void {
    const entity = this.#get(handle);
    if (!entity || handle === undefined) return;
    this.#entities.delete(entity.id);
    this.#handles.delete(entity.id);
    this.#ids.delete(handle);
    if (!this.#dropped.has(entity.id)) this.#dropped.set(entity.id, { op, handle });
  }

  #show(handle: number, entity: Entity): void {
    const old = this.#get(handle);
    if (old?.id !== entity.id || old.kind !== entity.kind) {
      this.#drop(handle, "hidden");
      this.#drop(this.#handles.get(entity.id), "hidden");
      this.#ids.set(handle, entity.id);
      this.#handles.set(entity.id, handle);
    }
    this.#put(entity);
  }

  /** Returns the net changes, and puts back the old object of each entity that has none. */
  #changesSince(before: View["entities"], full: boolean): Change[] {
    const gone = new Map<string, Change>();
    for (const id of full ? before.keys() : this.#dropped.keys()) {
      // Handles do not outlast a full update, so there an id and a kind are all that tell an entity.
      const { op, handle } = (!full && this.#dropped.get(id)) || { op: "hidden", handle: this.#handles.get(id) };
      const entity = before.get(id);
      const stays =
        op === "hidden" && handle === this.#handles.get(id) && entity?.kind === this.#entities.get(id)?.kind;
      if (entity && !stays) gone.set(id, { op, entity });
    }
    const changes = [...gone.values()];
    for (const id of this.#written) {
      const [old, entity] = [before.get(id), this.#entities.get(id)];
      if (!entity) continue;
      if (!old || gone.has(id)) changes.push({ op: "shown", entity });
      else if (same(old.fields, entity.fields)) this.#entities.set(id, old);
      else changes.push({ op: "changed", entity });
    }
    return changes;
  }
}
