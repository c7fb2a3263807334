// Node runs TypeScript by itself from version 22.18. An older one has roomd take out the types.
import { execFileSync } from "node:child_process";
import { type LoadHook, register } from "node:module";
import { fileURLToPath } from "node:url";
import { isMainThread } from "node:worker_threads";

if (isMainThread && !process.features.typescript) register(import.meta.url);

export const load: LoadHook = (url, context, next) => {
  if (!url.startsWith("file:") || !url.endsWith(".ts")) return next(url, context);
  try {
    const source = execFileSync("roomd", ["strip-types", fileURLToPath(url)], { stdio: "pipe", maxBuffer: 64 << 20 });
    return { format: "module", source, shortCircuit: true };
  } catch (error) {
    const { stderr } = error as { stderr?: Buffer };
    throw new Error(stderr?.toString() || "to run TypeScript, put roomd on the PATH or use Node 22.18 or later");
  }
};
