// Sends the game's output to the host's log, with its room and its place in the source.
import { Console } from "node:console";
import { Writable } from "node:stream";
import { reply, sendJSON } from "./pipe.ts";
import { current, type Tenant } from "./running.ts";

type Level = "debug" | "info" | "warn" | "error";

const maxText = 8 << 10;
const linesPerSecond = 200;

let second = 0;
let lines = 0;

export function log(level: Level, text: string, tenant: Tenant | undefined, at: () => string): void {
  const now = Math.floor(performance.now() / 1000);
  lines = now === second ? lines + 1 : 1;
  second = now;
  if (lines <= linesPerSecond) {
    sendJSON(reply.log, 0, { level, text: text.slice(0, maxText), room: tenant?.id, at: at() });
  } else if (lines === linesPerSecond + 1) {
    sendJSON(reply.log, 0, {
      level: "warn",
      text: `the game logs more than ${linesPerSecond} lines a second; the rest are dropped`,
    });
  }
}

/** The first frame of the stack that is neither Node's nor this package's. */
function caller(): string {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = 20;
  const frames = String(new Error().stack).split("\n").slice(1);
  Error.stackTraceLimit = limit;
  const frame = frames.find((line) => /:\d+:\d+\)?$/.test(line) && !/[( ]node:|@roomd[/\\]game/.test(line));
  return /^\s*at (?:.*? \()?(.*):\d+\)?$/.exec(frame ?? "")?.[1] ?? "";
}

function stream(level: Level): Writable {
  return new Writable({
    write(chunk, _encoding, done) {
      log(level, String(chunk).replace(/\n$/, ""), current()?.tenant, caller);
      done();
    },
  });
}

// Standard output carries the frames, so nothing else may write to it.
const [stdout, stderr] = [stream("info"), stream("error")];
Object.defineProperties(process, { stdout: { value: stdout }, stderr: { value: stderr } });
Object.assign(console, new Console({ stdout, stderr }), {
  debug: new Console(stream("debug")).debug,
  warn: new Console(stream("warn")).warn,
});
