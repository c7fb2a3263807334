import assert from "node:assert/strict";
import { test } from "node:test";
import { build } from "esbuild";

async function sourcesOf(entry: string): Promise<string[]> {
  const { metafile } = await build({ entryPoints: [entry], bundle: true, write: false, metafile: true, outdir: "." });
  return Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs));
}

test("a player's bundle has nothing of the backend's, and a backend's has no sessions and no other package", async () => {
  const [player, backend] = [await sourcesOf("src/index.ts"), await sourcesOf("src/backend/index.ts")];
  assert.ok(player.includes("src/live.ts") && !player.some((name) => name.includes("backend")), String(player));
  assert.ok(
    player.every((name) => name.startsWith("src/")),
    String(player),
  );
  assert.ok(backend.every((name) => name.startsWith("src/")) && !backend.includes("src/live.ts"), String(backend));
});
