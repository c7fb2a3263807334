import { parseArgs } from "node:util";

/** What the host has put on the command line. A later host may add to it. */
export const { values: options } = parseArgs({
  strict: false,
  options: { alone: { type: "boolean" }, "inspect-port": { type: "string" }, "max-rss": { type: "string" } },
});
