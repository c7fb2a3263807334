// Writes the bundles that the router embeds. With --check, it fails if they are stale.
import { readFileSync, writeFileSync } from "node:fs";
import { relative } from "node:path";
import { build } from "esbuild";

const { outputFiles, metafile } = await build({
  absWorkingDir: import.meta.dirname,
  entryPoints: [
    { in: "src/console/main.ts", out: "console" },
    { in: "src/arena/main.ts", out: "arena" },
  ],
  outdir: "../static",
  bundle: true,
  format: "esm",
  target: "es2022",
  banner: { js: "// Generated from internal/router/console/web by `npm run build`. Do not edit." },
  metafile: true,
  write: false,
});

const foreign = Object.keys(metafile.inputs).filter((input) => input.includes("node_modules/"));
if (foreign.length > 0) {
  console.error(`the bundles may hold only this project's code, and would hold ${foreign.join(", ")}`);
  process.exit(1);
}
for (const { path, text } of outputFiles) {
  if (!process.argv.includes("--check")) {
    writeFileSync(path, text);
  } else if (readFileSync(path, "utf8") !== text) {
    console.error(`${relative(".", path)} is stale: run npm run build in internal/router/console/web`);
    process.exitCode = 1;
  }
}
