// The program around a game in a build. A build imports it before the game, so that it also catches what loading throws.
import type { Definition } from "../game.ts";
import { Instance } from "../runtime/instance.ts";
import type { Changes } from "../runtime/messages.ts";
import { Unrestorable } from "../runtime/restore.ts";
import { Failure } from "../runtime/transactions.ts";
import { origins, stopInterval } from "./callbacks.ts";
import { describeGame } from "./describe.ts";
import { openInspector } from "./inspector.ts";
import { log } from "./log.ts";
import { checkMemory } from "./memory.ts";
import "./offline.ts";
import { options } from "./options.ts";
import { begin, end, flush, listen, out, reply, request, sendEmpty, sendJSON } from "./pipe.ts";
import type { MessageReader } from "./protobuf.ts";
import { writeChanges } from "./replies.ts";
import { readStart, readTurn } from "./requests.ts";
import { current, enter, noteProgress, type Origin, progressOf, type Tenant, tenants } from "./running.ts";

/** Answers wait at most this many milliseconds for those of other rooms. */
const batchTime = 2;

const noInputs: Tenant["inputs"] = [];

let serving = false;
let flushed = 0;

sendEmpty(reply.opened);

function stray(what: string, thrown: unknown, origin: Origin | undefined): void {
  const failure = new Failure(serving ? what : "its top level", thrown);
  if (!serving) {
    sendJSON(reply.failure, 0, { cause: failure.message, stack: failure.trace });
    process.exit(1);
  }
  log("error", `${what}: ${failure.trace || failure.message}`, origin?.tenant, () => "");
  origin?.tenant.instance.failLater(origin.actor, what, thrown);
}

process.on("uncaughtException", (error) => {
  stopInterval();
  stray("a callback", error, current());
});
process.on("unhandledRejection", (reason, promise) => stray("an unhandled rejection", reason, origins.get(promise)));

function answer(tenant: Tenant, run: () => Changes): void {
  enter(tenant);
  const began = performance.now();
  try {
    const changes = run();
    begin(reply.changes, tenant.slot);
    writeChanges(out, changes);
    end();
  } catch (thrown) {
    const failure = thrown instanceof Failure ? thrown : new Failure("its state", thrown);
    const refusal = thrown instanceof Unrestorable && { cause: thrown.message, refused: true };
    sendJSON(
      reply.failure,
      tenant.slot,
      refusal || { cause: failure.message, stack: failure.trace, ...progressOf(tenant) },
    );
  }
  const now = performance.now();
  checkMemory(tenant, began, now);
  if (now - flushed > batchTime) {
    flush();
    flushed = now;
  }
}

function take(game: Definition, type: number, slot: number, reader: MessageReader, frameEnd: number): void {
  if (type === request.start) {
    const start = readStart(reader, frameEnd);
    const tenant: Tenant = { slot, id: start.roomID, instance: new Instance(game, start), inputs: [], growth: 0 };
    // A write for each event and input is worth its cost only in a room that has crashed before.
    if (options.alone) {
      tenant.instance.onProgress = () => {
        checkMemory(tenant, 0, performance.now());
        noteProgress(tenant);
      };
    }
    tenants.set(slot, tenant);
    answer(tenant, () => tenant.instance.start(start));
    return;
  }
  const tenant = tenants.get(slot);
  if (tenant && type === request.turn) {
    const turn = readTurn(reader, frameEnd);
    tenant.inputs = turn.inputs;
    answer(tenant, () => tenant.instance.turn(turn));
    tenant.inputs = noInputs;
  } else if (tenant && type === request.close) {
    enter(tenant);
    tenant.instance.close();
    tenants.delete(slot);
  } else if (type === request.ping) {
    sendEmpty(reply.pong);
  }
}

/** Runs a game's rooms for the host that started this process. */
export function serve(game: Definition): void {
  sendJSON(reply.hello, 0, describeGame(game));
  serving = true;
  if (options["inspect-port"]) void openInspector(Number(options["inspect-port"]));
  let busy = false;
  listen(
    (type, slot, reader, frameEnd) => {
      if (!busy) flushed = performance.now();
      busy = true;
      take(game, type, slot, reader, frameEnd);
    },
    () => {
      flush();
      enter(undefined);
      busy = false;
    },
  );
}
