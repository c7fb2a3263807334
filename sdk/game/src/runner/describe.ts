import type { Definition } from "../game.ts";
import { checkGame, fingerprintOf, makeHooks, readsOf } from "../runtime/check.ts";
import { isPlain } from "../runtime/plain.ts";

/** The version of the frames. A host runs every build whose version it knows. */
const protocol = 1;

const durations = ["snapshotInterval", "grace", "emptyTimeout", "wait", "notice", "maxUnprotected", "maxLifetime"];

/** Checks what a game's file exports, and returns the hello: a Game in protobuf's JSON, and room types as YAML spells them. */
export function describeGame(game: Definition): object {
  if (!isPlain(game)) throw new TypeError("the file exports no game: write export default defineGame({ ... })");
  checkGame(game);
  makeHooks(game);
  const { version, kinds } = fingerprintOf(game);
  const [oldestVersion, newestVersion] = readsOf(game);
  const schema = {
    version,
    kinds: Array.from(kinds, ([name, fields]) => ({ name, fields: Object.fromEntries(fields) })),
  };
  const types = (game.types ?? []).map((type) =>
    Object.fromEntries(
      Object.entries({ name: game.name, ...type, game: game.name }).map(([key, value]) => [
        key.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`),
        durations.includes(key) && typeof value === "number" ? `${value}ms` : value,
      ]),
    ),
  );
  return { protocol, game: { name: game.name, schema, oldestVersion, newestVersion }, types };
}
