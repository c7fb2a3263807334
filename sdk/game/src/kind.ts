import type { Room } from "./room.ts";
import { Layout } from "./runtime/layout.ts";
import { LiveRoom } from "./runtime/live-room.ts";

/** Who may see an entity: everyone, or the listed actors, seated now or later. No byte of it reaches anyone else. */
export type Audience = "everyone" | readonly string[];

/**
 * A kind of entity. It holds no state: declare it once, list it in the game's `kinds`, and use it with any room.
 *
 * An entity is a plain object. Change it in place: after each tick, clients get the fields that differ.
 */
export class Kind<Name extends string, Fields extends object> {
  readonly name: Name;
  readonly defaults: Fields;
  /** @internal */
  readonly layout: Layout;

  /** @internal */
  constructor(name: Name, defaults: Fields) {
    this.name = name;
    this.defaults = defaults;
    this.layout = new Layout(name, defaults);
  }

  /** Adds an entity with a copy of these fields, and defaults for the rest. It throws if any entity has the id. */
  spawn(room: Room, id: string, fields: Partial<Fields> = {}, options?: { audience: Audience }): Fields {
    const live = LiveRoom.inHook(room);
    return live.world.spawn(this.layout, id, fields, options ? options.audience : "everyone", live.forPlayer) as Fields;
  }

  get(room: Room, id: string): Fields | undefined {
    return LiveRoom.inHook(room).world.find(this.layout, id)?.live as Fields | undefined;
  }

  /** Yields ids and entities in spawn order. The loop may spawn and remove; it does not visit what it spawns. */
  *all(room: Room): Generator<[id: string, entity: Fields], undefined> {
    const { records } = LiveRoom.inHook(room).world.table(this.layout);
    for (let i = 0, count = records.length; i < count; i++) {
      const record = records[i];
      if (record && !record.removed) yield [record.id, record.live as Fields];
    }
  }

  count(room: Room): number {
    return LiveRoom.inHook(room).world.table(this.layout).count;
  }

  /** Returns whether there was such an entity. */
  remove(room: Room, id: string): boolean {
    const { world } = LiveRoom.inHook(room);
    const record = world.find(this.layout, id);
    if (record) world.remove(record);
    return record !== undefined;
  }

  /** Returns whether there is such an entity. Those who lose sight of it get none of this tick's changes. */
  setAudience(room: Room, id: string, audience: Audience): boolean {
    const { world } = LiveRoom.inHook(room);
    const record = world.find(this.layout, id);
    if (record) world.setAudience(record, audience);
    return record !== undefined;
  }
}

/**
 * Declares a kind by its fields' defaults. A default gives its field's type, and is the value that stored entities
 * get when the field is added.
 *
 * A field is a number, a string, a boolean, a Uint8Array, or an object with fixed fields of its own. Three defaults
 * hold any plain data: `[] as Card[]`, `{} as Record<string, Card>` and `null as Card | null`. roomd stores what is in
 * those as it is, so a deploy does not notice a change to `Card`.
 *
 * A Map, a Set, a Date, a bigint or a function would not come back from a snapshot, and is refused.
 */
export function kind<const Name extends string, Fields extends object>(
  name: Name,
  defaults: Fields,
): Kind<Name, Fields> {
  return new Kind(name, defaults);
}
