import type { Definition, RawState } from "../game.ts";
import { audienceOf } from "./audience.ts";
import { decode } from "./cbor.ts";
import { declarationOf, finished, layoutsOf, readsOf } from "./check.ts";
import type { LiveRoom } from "./live-room.ts";
import type { Fingerprint, Start } from "./messages.ts";
import { fill } from "./shape.ts";

/** Stored state that a build cannot take. Nothing is lost: the room stays as it is stored. */
export class Unrestorable extends Error {}

/** Loads stored entities, viewers and the blob into a room. */
export function restore(game: Definition, start: Start, room: LiveRoom): void {
  const from = start.schema?.version ?? game.version;
  let doing = "restore state";
  try {
    if (start.schema) checkCompatible(start.schema, game);
    const raw: RawState = {
      blob: new Uint8Array(start.blob),
      entities: start.entities.map(({ id, kind, fields, audience }) => ({
        id,
        kind,
        fields: Object.fromEntries(Array.from(fields, ([name, value]) => [name, decode(value)])),
        audience: audienceOf(audience),
      })),
    };
    if (from !== game.version && game.migrate) {
      doing = `restore state: migrate from version ${from} to ${game.version}`;
      finished("migrate", game.migrate(from, raw));
    }
    const layouts = new Map(layoutsOf(game).map((layout) => [layout.name, layout]));
    for (const { id, kind, fields, audience } of raw.entities) {
      const layout = layouts.get(kind);
      if (!layout) throw new Error(`entity "${id}" is of kind "${kind}", which this build does not declare`);
      fill(fields, layout.shape);
      room.world.spawn(layout, id, fields, audience, false);
    }
    room.blob = raw.blob;
    for (const viewer of start.viewers) if (room.seat(viewer.actor)) room.viewers.set(viewer);
  } catch (cause) {
    throw new Unrestorable(`${doing}: ${cause instanceof Error ? cause.message : cause}`, { cause });
  }
}

/** Under the version that a build writes, it may have added kinds and fields, but not dropped or retyped any. */
function checkCompatible(stored: Fingerprint, game: Definition): void {
  const [oldest, newest] = readsOf(game);
  if (stored.version < oldest || stored.version > newest) {
    throw new Error(
      `the state has version ${stored.version}, and this build of ${game.name} reads versions ${oldest} to ${newest}`,
    );
  }
  if (stored.version !== game.version) return;
  const refuse = (loss: string) =>
    new Error(
      `this build of ${game.name} ${loss} under the same state version, ${game.version}: raise the version and migrate`,
    );
  const { kinds } = declarationOf(game);
  for (const [kind, fields] of stored.kinds) {
    if (!kinds.has(kind)) throw refuse(`drops kind "${kind}"`);
    for (const [path, was] of fields) {
      const now = kinds.get(kind)?.get(path);
      if (now === undefined) throw refuse(`drops field "${path}" of kind "${kind}"`);
      if (now !== was) throw refuse(`changes field "${path}" of kind "${kind}" from ${was} to ${now}`);
    }
  }
}
