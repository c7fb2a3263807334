import type { Definition } from "../game.ts";
import { checkGame, declarationOf, makeHooks, readsOf } from "../runtime/check.ts";
import { typesOf } from "../runtime/pairing.ts";
import { isPlain } from "../runtime/plain.ts";

/**
 * The version of the frames that a build needs. A host runs every build whose version it knows. An earlier one would drop
 * the room's requests, and nothing shows beforehand whether a game makes any.
 */
const protocol = 3;

const durations = [
  "snapshotInterval",
  "grace",
  "emptyTimeout",
  "wait",
  "notice",
  "maxUnprotected",
  "failoverAfter",
  "maxLifetime",
];

/** Checks what a game's file exports, and returns the hello: a Game in protobuf's JSON, and room types as YAML spells them. */
export function describeGame(game: Definition): object {
  if (!isPlain(game)) throw new TypeError("the file exports no game: write export default defineGame({ ... })");
  checkGame(game);
  makeHooks(game);
  const { version, kinds, traits, steppedInput, maxRewind } = declarationOf(game);
  const [oldestVersion, newestVersion] = readsOf(game);
  const schema = {
    version,
    kinds: Array.from(traits, ([name, kind]) => ({
      name,
      fields: Object.fromEntries(kinds.get(name) ?? []),
      ...kind,
      precision: Object.fromEntries(kind.precision),
    })),
    steppedInput,
    maxRewindMs: maxRewind,
  };
  const types = typesOf(game).map((type) =>
    Object.fromEntries(
      Object.entries({ name: game.name, ...type, game: game.name }).map(([key, value]) => [
        key.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`),
        durations.includes(key) && typeof value === "number" ? `${value}ms` : value,
      ]),
    ),
  );
  return { protocol, game: { name: game.name, schema, oldestVersion, newestVersion }, types };
}
