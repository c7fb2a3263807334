// Words for who sees an entity, and for what a seat sees.
import type { Entity, Kind, Viewer } from "../api.ts";

const named = (groups: string[] = []): string[] => groups.map((group) => `group ${group}`);

export function seenBy({ audience }: Entity, kind: Kind | undefined): string {
  const names = audience ? [...(audience.actors ?? []), ...named(audience.groups)] : ["everyone"];
  if (names.length === 0) return "nobody";
  return names.join(", ") + (kind?.position ? " in range" : "");
}

export function sightOf(viewer: Viewer | undefined): string {
  const { groups, entity, point, radius = 0 } = viewer ?? {};
  const from = entity ?? (point && `(${point.map((n) => +n.toFixed(2)).join(", ")})`);
  const range = radius < 0 ? "any distance" : from && `${+radius.toFixed(2)} around ${from}`;
  return [...(range ? [range] : []), ...named(groups)].join(", ");
}
