import type { Audience } from "../kind.ts";
import { audienceSize, recipientsOf, sameRecipients } from "./audience.ts";
import { byteLength } from "./bytes.ts";
import type { Layout } from "./layout.ts";
import { allowance, checkText, limits } from "./limits.ts";
import type { EntityChange, Recipients } from "./messages.ts";
import type { Plain } from "./plain.ts";
import { matches, restore, shadowOf } from "./shadow.ts";
import { Trail } from "./trail.ts";

/** An entity, and what it was at the last save. */
export interface EntityRecord {
  readonly id: string;
  readonly table: Table;
  live: Plain;
  /** By field, from the first save on. */
  shadows: unknown[];
  sizes: number[];
  audience: Recipients;
  removed: boolean;
  /** The host knows of the entity. */
  reported: boolean;
  /** Fields that the host has yet to get. It is set while the entity is in `#unreported`. */
  unreported: string[] | undefined;
  audienceChanged: boolean;
  /** The tick of its spawn, or 0 if the room started or resumed with it. */
  readonly born: number;
  trail: Trail | undefined;
}

const none: readonly EntityRecord[] = [];

interface Table {
  readonly layout: Layout;
  records: EntityRecord[];
  count: number;
}

/**
 * A room's entities. A change is found by `measure`, kept by `save` or taken back by `undo`, and handed to the host by
 * `report`. Removed entities stay in the lists at least until then, so that a loop over them can remove.
 */
export class World {
  /** The entities' size at the last save. */
  size = 0;
  /** That of the running turn, or 0 before the first. */
  tick = 0;
  /** How many ticks back positions are kept. */
  readonly #window: number;
  readonly #tables: Map<Layout, Table>;
  readonly #byID = new Map<string, EntityRecord>();
  #records: EntityRecord[] = [];
  #gone: EntityRecord[] = [];
  #unreported: EntityRecord[] = [];
  /** The lengths of #records and #gone at the last save. */
  #savedSpawns = 0;
  #savedRemovals = 0;
  /** Found by the last `measure`. */
  #touched = none;
  /** What each audience that changed was at the last save. */
  #audiences: Map<EntityRecord, Recipients> | undefined;

  constructor(layouts: readonly Layout[], window: number) {
    this.#window = window;
    this.#tables = new Map(layouts.map((layout) => [layout, { layout, records: [], count: 0 }]));
  }

  table(layout: Layout): Table {
    const table = this.#tables.get(layout);
    if (!table) throw new Error(`kind "${layout.name}" is not declared: list it in the game's kinds`);
    return table;
  }

  find(layout: Layout, id: string): EntityRecord | undefined {
    const record = this.#byID.get(id) ?? (typeof id === "string" ? this.#byID.get(id.toWellFormed()) : undefined);
    if (record?.table.layout === layout) return record;
    this.table(layout); // An undeclared kind must not be mistaken for a missing entity.
    return undefined;
  }

  spawn(layout: Layout, givenID: string, fields: object, audience: Audience, forPlayer: boolean): Plain {
    const table = this.table(layout);
    const id = checkText("an entity's id", givenID, limits.entityID);
    const other = this.#byID.get(id);
    if (other || this.#byID.size >= allowance(limits.entities, forPlayer)) {
      const why = other
        ? `an entity of kind "${other.table.layout.name}" has that id`
        : `the room has ${this.#byID.size} entities: the limit is ${limits.entities}`;
      throw new Error(`spawn ${layout.name} ${JSON.stringify(id.slice(0, 80))}: ${why}`);
    }
    const record: EntityRecord = {
      id,
      table,
      live: layout.build(id, fields as Plain),
      shadows: [],
      sizes: [],
      audience: recipientsOf(audience),
      removed: false,
      reported: false,
      unreported: undefined,
      audienceChanged: false,
      born: this.tick,
      trail: undefined,
    };
    this.#byID.set(id, record);
    this.#records.push(record);
    table.records.push(record);
    table.count++;
    return record.live;
  }

  remove(record: EntityRecord): void {
    record.removed = true;
    record.table.count--;
    this.#byID.delete(record.id);
    this.#gone.push(record);
  }

  setAudience(record: EntityRecord, audience: Audience): void {
    const [was, next] = [record.audience, recipientsOf(audience)];
    if (sameRecipients(was, next)) return;
    this.#audiences ??= new Map();
    if (!this.#audiences.has(record)) this.#audiences.set(record, was);
    record.audience = next;
  }

  /** Checks what has changed since the last save, and returns the size that the entities have now. */
  measure(): number {
    let size = this.size;
    const records = this.#records;
    const touched: EntityRecord[] = [];
    this.#touched = touched;
    for (let n = 0; n < this.#savedSpawns; n++) {
      const record = records[n] as EntityRecord;
      const { live, shadows, table } = record;
      if (record.removed || !table.layout.touched(live, shadows)) continue;
      touched.push(record);
      for (let i = 0; i < shadows.length; i++) {
        const value = live[table.layout.names[i] as string];
        if (!matches(value, shadows[i], false))
          size += table.layout.measure(record.id, i, value) - (record.sizes[i] as number);
      }
    }
    for (let n = this.#savedSpawns; n < records.length; n++) {
      const record = records[n] as EntityRecord;
      const { layout } = record.table;
      if (!record.removed)
        record.sizes = layout.names.map((name, i) => layout.measure(record.id, i, record.live[name]));
      size += sizeOf(record);
    }
    for (let n = this.#savedRemovals; n < this.#gone.length; n++) size -= sizeOf(this.#gone[n] as EntityRecord);
    if (this.#audiences) {
      for (const [record, was] of this.#audiences) {
        if (record.reported || record.unreported) size += audienceSize(record.audience) - audienceSize(was);
      }
    }
    return size;
  }

  /** Keeps what `measure` has just found. */
  save(size: number): void {
    for (const record of this.#touched) {
      const { live, shadows, table } = record;
      if (record.reported) this.#noteMove(record);
      for (let i = 0; i < shadows.length; i++) {
        const name = table.layout.names[i] as string;
        const value = live[name];
        if (matches(value, shadows[i], true)) continue;
        if (!matches(value, shadows[i], false)) {
          record.sizes[i] = table.layout.measure(record.id, i, value);
          const fields = this.#list(record);
          if (!fields.includes(name)) fields.push(name);
        }
        shadows[i] = shadowOf(value);
      }
    }
    for (let n = this.#savedSpawns; n < this.#records.length; n++) {
      const record = this.#records[n] as EntityRecord;
      if (!record.removed) record.shadows = record.table.layout.names.map((name) => shadowOf(record.live[name]));
      this.#list(record);
    }
    if (this.#audiences) {
      for (const record of this.#audiences.keys()) {
        record.audienceChanged = true;
        this.#list(record);
      }
    }
    this.size = size;
    this.#touched = none;
    this.#savedSpawns = this.#records.length;
    this.#savedRemovals = this.#gone.length;
    this.#audiences = undefined;
  }

  #noteMove(record: EntityRecord): void {
    const { live, shadows } = record;
    const { places, names } = record.table.layout;
    for (const place of places) {
      if (live[names[place] as string] === shadows[place]) continue;
      record.trail ??= new Trail(places.length, this.#window);
      record.trail.note(this.tick, shadows, places);
      return;
    }
  }

  #list(record: EntityRecord): string[] {
    if (!record.unreported) {
      record.unreported = [];
      this.#unreported.push(record);
    }
    return record.unreported;
  }

  /** Goes back to the last save. Every reference that was valid then is valid again. */
  undo(): void {
    for (const [record, was] of this.#audiences ?? []) record.audience = was;
    this.#audiences = undefined;
    const revived = this.#gone.splice(this.#savedRemovals);
    for (const record of revived) {
      record.removed = false;
      record.table.count++;
    }
    for (const record of this.#records.splice(this.#savedSpawns)) {
      this.#byID.delete(record.id);
      record.table.records.pop();
      record.table.count--;
      record.removed = true;
    }
    for (const record of revived) if (!record.removed) this.#byID.set(record.id, record);
    for (const { live, shadows, table, removed } of this.#records) {
      if (removed || !table.layout.touched(live, shadows)) continue;
      for (const [i, name] of table.layout.names.entries()) live[name] = restore(shadows[i]);
    }
  }

  /** Lists what has been saved since the last call. Removals come first, so that an id is free before it is used again. */
  report(): EntityChange[] {
    const changes: EntityChange[] = [];
    if (this.#gone.length > 0) {
      for (const record of this.#gone) {
        if (record.reported) changes.push(changeOf(record));
        // It may stay in the lists for long, and must not keep its data alive.
        record.live = {};
        record.shadows = [];
        record.audience = record.trail = undefined;
      }
      this.#gone = [];
      this.#savedRemovals = 0;
      // Going through every entity is worth it only once an eighth of them are gone.
      if (this.#records.length - this.#byID.size > this.#records.length / 8) this.#compact();
    }
    for (const record of this.#unreported) if (!record.removed) changes.push(changeOf(record));
    this.#unreported.length = 0;
    return changes;
  }

  #compact(): void {
    this.#records = this.#records.filter((record) => !record.removed);
    this.#savedSpawns = this.#records.length;
    for (const table of this.#tables.values()) {
      if (table.records.length > table.count) table.records = table.records.filter((record) => !record.removed);
    }
  }
}

/** Also notes that the host now has the change. */
function changeOf(record: EntityRecord): EntityChange {
  const { id, live, removed, reported, audience, table } = record;
  const change: EntityChange = {
    id,
    kind: reported ? undefined : table.layout.name,
    removed,
    fields: removed ? [] : reported ? (record.unreported ?? []) : table.layout.names,
    live,
    setAudience: !removed && (!reported || record.audienceChanged),
    audience,
  };
  record.reported = true;
  record.unreported = undefined;
  record.audienceChanged = false;
  return change;
}

function sizeOf({ id, table, sizes, audience }: EntityRecord): number {
  return sizes.reduce((sum, size) => sum + size, table.layout.size + byteLength(id) + audienceSize(audience));
}
