import { decode, encodeBody } from "../runtime/cbor.ts";
import type { EntityChange, Recipients, StoredEntity, Traits, Viewer } from "../runtime/messages.ts";
import { blank } from "../runtime/viewers.ts";
import type { Entities, HeldSeat, State } from "./model.ts";
import type { Session } from "./session.ts";

/** An entity leaves a view beyond this many times the radius. */
const slack = 1.1;

/** What a connected session has been sent. */
interface Seen {
  groups: readonly string[];
  /** The ids of the entities with a position that are in view. */
  near: Set<string>;
  /** Made when a test first asks. */
  view?: Entities;
}

/** A host's rules for who gets what of which entity. */
export class Sight {
  readonly #state: State;
  readonly #traits: ReadonlyMap<string, Traits>;
  readonly #anyPlaced: boolean;
  #seen = new Map<Session, Seen>();
  readonly #positions = new WeakMap<StoredEntity, number[] | undefined>();

  constructor(state: State, traits: ReadonlyMap<string, Traits>) {
    this.#state = state;
    this.#traits = traits;
    this.#anyPlaced = [...traits.values()].some(({ position }) => position.length > 0);
  }

  /** Whether a message for an audience goes to a seat. */
  reaches(audience: Recipients, seat: HeldSeat): boolean {
    return allows(audience, seat.actor, this.#groupsOf(seat));
  }

  /** Has those who look from an entity that is about to be removed go on looking from where it is. */
  beforeRemoving(changes: readonly EntityChange[]): void {
    const { viewers, entities } = this.#state;
    for (const { id, removed } of changes) {
      const point = removed && this.#positionOf(entities.get(id));
      if (!point) continue;
      for (const viewer of viewers.values()) if (viewer.entity === id) viewers.set(viewer.actor, { ...viewer, point });
      for (const { near } of this.#seen.values()) near.delete(id);
    }
  }

  /** Sends each connected session its update for a turn. */
  update(): void {
    const [before, placed] = [this.#seen, this.#placed()];
    this.#seen = new Map();
    for (const seat of this.#state.seats) {
      if (seat.session.connected) this.#look(seat, placed, before.get(seat.session)?.near);
    }
  }

  /** The entities that a session has, as it has them. */
  viewOf(session: Session): Entities {
    if (!session.connected) return session.lastView;
    const seat = this.#state.seats.find((other) => other.session === session);
    const seen = this.#seen.get(session) ?? (seat && this.#look(seat, this.#placed()));
    if (!seen) return new Map();
    if (!seen.view) {
      seen.view = new Map();
      for (const entity of this.#state.entities.values()) {
        const placed = this.#traits.get(entity.kind)?.position.length;
        const visible = placed ? seen.near.has(entity.id) : allows(entity.audience, session.actor, seen.groups);
        if (visible) seen.view.set(entity.id, this.#sentTo(session.actor, entity));
      }
    }
    return seen.view;
  }

  /** Notes that a turn has changed the entities. */
  stale(): void {
    for (const seen of this.#seen.values()) delete seen.view;
  }

  /** With no earlier view, it gives a full one. */
  #look(seat: HeldSeat, placed: [StoredEntity, number[]][], was?: Set<string>): Seen {
    const viewer = this.#viewerOf(seat);
    const eye = this.#positionOf(this.#state.entities.get(viewer.entity)) ?? viewer.point;
    const seen: Seen = { groups: this.#groupsOf(seat), near: new Set() };
    for (const [{ id, audience }, position] of placed) {
      const reach = was?.has(id) ? viewer.radius * slack : viewer.radius;
      const inRange = reach < 0 || (eye.length > 0 && squaredDistance(eye, position) <= reach * reach);
      if (inRange && allows(audience, seat.actor, seen.groups)) seen.near.add(id);
    }
    this.#seen.set(seat.session, seen);
    return seen;
  }

  #viewerOf({ actor }: HeldSeat): Viewer {
    return this.#state.viewers.get(actor) ?? blank(actor);
  }

  #groupsOf(seat: HeldSeat): readonly string[] {
    const { groups } = this.#viewerOf(seat);
    return seat.spectator ? [...groups, "spectators"] : groups;
  }

  #placed(): [StoredEntity, number[]][] {
    const placed: [StoredEntity, number[]][] = [];
    for (const entity of this.#anyPlaced ? this.#state.entities.values() : []) {
      const position = this.#positionOf(entity);
      if (position) placed.push([entity, position]);
    }
    return placed;
  }

  /** Undefined unless each coordinate is a finite number. */
  #positionOf(entity: StoredEntity | undefined): number[] | undefined {
    if (!entity) return undefined;
    if (!this.#positions.has(entity)) {
      const values = this.#traits.get(entity.kind)?.position.map((name) => fieldOf(entity, name) as number) ?? [];
      this.#positions.set(entity, values.length > 0 && values.every(Number.isFinite) ? values : undefined);
    }
    return this.#positions.get(entity);
  }

  #sentTo(actor: string, entity: StoredEntity): StoredEntity {
    const traits = this.#traits.get(entity.kind);
    if (!traits || traits.private.length + traits.precision.size === 0) return entity;
    if (traits.owner !== "" && fieldOf(entity, traits.owner) === actor) return entity;
    const fields = new Map(entity.fields);
    for (const [name, step] of traits.precision) {
      fields.set(name, encodeBody(name, round(fieldOf(entity, name) as number, Math.round(1 / step))));
    }
    for (const name of traits.private) fields.delete(name);
    return { ...entity, fields };
  }
}

function allows(audience: Recipients, actor: string, groups: readonly string[]): boolean {
  return !audience || audience.actors.includes(actor) || audience.groups.some((group) => groups.includes(group));
}

function fieldOf(entity: StoredEntity, name: string): unknown {
  const value = entity.fields.get(name);
  return value && decode(value);
}

function squaredDistance(a: readonly number[], b: readonly number[]): number {
  let sum = 0;
  for (let axis = 0; axis < 3; axis++) sum += ((a[axis] ?? 0) - (b[axis] ?? 0)) ** 2;
  return sum;
}

/** A half goes away from zero. A number with more steps than can be counted stays as it is. */
function round(value: number, scale: number): number {
  const steps = Math.sign(value) * Math.round(Math.abs(value) * scale);
  return Number.isSafeInteger(steps) ? steps / scale : value;
}
