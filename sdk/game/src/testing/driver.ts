import type { Definition } from "../game.ts";
import type { Sender } from "../request.ts";
import { noBytes } from "../runtime/bytes.ts";
import type { Fault, Request } from "../runtime/messages.ts";
import { Failure } from "../runtime/transactions.ts";
import { Refusal } from "./calls.ts";
import { second } from "./declared.ts";
import type { Tried } from "./errands.ts";
import { Host } from "./host.ts";
import { copyOf, type Received, type Spec, type State } from "./model.ts";
import type { Router } from "./router.ts";

/** How much simulated time a room gets for something that takes a few ticks. */
const patience = 3600 * second;

/** Runs a room's hosts, one after another. */
export class Driver {
  host: Host;
  /** The room's clock at the last tick. */
  tickTime: number;
  readonly events: Received[] = [];
  readonly faults: Fault[] = [];
  readonly allowFaults: boolean;
  readonly #router: Router;
  #asked = 0;

  constructor(router: Router, spec: Spec, game: Definition, state: State, allowFaults: boolean) {
    this.#router = router;
    this.tickTime = state.time;
    this.allowFaults = allowFaults;
    this.host = this.start(spec, game, state);
  }

  get now(): number {
    return this.#router.clock.now;
  }

  start(spec: Spec, game: Definition, state: State): Host {
    try {
      return new Host(spec, game, state, this.now);
    } catch (thrown) {
      throw explained(thrown);
    }
  }

  switchTo(host: Host): void {
    this.host.stop();
    this.host.errands.keep(() => false);
    this.host = host;
    this.tickTime = host.state.time;
    this.awaitStart();
  }

  /** Runs a new host until connected players are back, and their commands since its snapshot have been applied again. */
  awaitStart(): void {
    const { host } = this;
    const { seats } = host.state;
    for (const seat of seats) seat.session.sent = seat.applied;
    this.until("the room to start", () => host.started && seats.every((seat) => this.caughtUp(seat.actor)));
  }

  caughtUp(actor: string): boolean {
    const seat = this.host.seats.find(actor);
    return !seat?.session.connected || seat.applied === seat.session.calls.length;
  }

  failover(): void {
    const { host } = this;
    if (host.closing.decided && host.closing.lingers) {
      // It has no game to resume, and all that it knows is stored.
      if (host.spec.type.onLoss === "close") host.closing.end(host.closing.decided);
      return;
    }
    const { spec, game, stored, state } = this.open();
    if (spec.type.onLoss === "close") {
      this.host.closing.end({ reason: "authority_lost", detail: "", result: undefined });
      Object.assign(state, copyOf(stored));
      this.tickTime = stored.time;
      return;
    }
    const until = stored.time + spec.type.snapshotInterval + spec.type.maxUnprotected;
    if (!spec.type.seen) for (const { session } of state.seats) session.expectRepeats(stored.tick, until);
    this.switchTo(this.start(spec, game, stored));
  }

  transfer(build: Definition, reason: string): void {
    if (this.host.closing.lingers) return;
    const host = this.open();
    host.announceTransfer(reason);
    this.run(host.spec.type.notice + patience, () => host.noticeOver);
    if (host.closing.decided) return;
    host.storeSoon();
    host.store(this.now);
    let next: Host;
    try {
      next = this.start(host.spec, build, host.stored);
    } catch (refusal) {
      this.switchTo(this.start(host.spec, host.game, host.stored));
      throw refusal;
    }
    this.#router.builds.set(build.name, build);
    this.switchTo(next);
  }

  /** Returns the host, unless the room has closed. */
  open(): Host {
    const { spec, closing } = this.host;
    const ending = closing.decided;
    this.#router.clock.check();
    if (ending?.reason === "refused")
      throw new Refusal("refused", `the game refused to create the room: ${ending.detail}`);
    if (ending) throw new Refusal("room_closed", `room ${spec.id} is closed (${ending.reason})`);
    return this.host;
  }

  step(ticks: number): void {
    const { state, spec } = this.host;
    const last = state.tick + ticks;
    this.run(spec.type.tickRate > 0 ? 2 * ticks * second : 0, () => state.tick >= last);
  }

  until(what: string, done: () => boolean): void {
    this.run(patience, done);
    if (!done() && !this.host.closing.decided) throw new Error(`waited an hour of simulated time for ${what}`);
  }

  /** Runs the cluster until it is done, this room's game runs no more, or nothing more is due within the time. */
  run(within: number, done: () => boolean): void {
    this.#router.clock.run(within, () => done() || this.host.closing.decided !== undefined);
  }

  /** Like `run`, but goes on while a closed room waits for those whom it is moving. */
  runOn(within: number, done: () => boolean): void {
    this.#router.clock.run(within, done);
  }

  /** Makes a request of this room as if from another, and runs until it is answered. A failure is thrown as a Refusal. */
  ask(from: Sender, request: Request): Uint8Array {
    const { trips, clock } = this.#router;
    const heard: Tried[] = [];
    const ask = { id: `test ${++this.#asked}`, from, request, reserved: false };
    trips.send({ ask, wanted: () => true, done: (tried) => heard.push(tried) }, clock.now);
    clock.run(patience, () => heard.length > 0);
    const [got] = heard;
    if (typeof got !== "object") throw new Error(got ?? "waited an hour of simulated time for the reply to a request");
    if (got.failure) throw new Refusal(got.failure.code, got.failure.message);
    return got.answer ?? noBytes;
  }

  turn(): void {
    const { host } = this;
    try {
      if (host.turn(this.now)) this.tickTime = host.state.time;
    } catch (thrown) {
      throw explained(thrown);
    }
  }

  flush(): void {
    const { host } = this;
    host.store(this.now);
    host.takeCommands();
    for (const event of host.events.splice(0)) this.events.push(event);
    for (const fault of host.faults.splice(0)) {
      const { actor, input, unreadable, cause, stack } = fault;
      if (this.allowFaults) this.faults.push(fault);
      else if (unreadable) throw new Error(`the game cannot read the input "${input}" of "${actor}": ${cause}`);
      else throw gameError(cause, stack);
    }
  }
}

function explained(thrown: unknown): unknown {
  return thrown instanceof Failure ? gameError(thrown.message, thrown.trace) : thrown;
}

/** An error whose stack begins in the game, so that a test runner shows that line, and goes on to the test. */
function gameError(message: string, stack: string): Error {
  const error = new Error(message);
  const frames = (text = "") => text.split("\n").filter((line) => /^\s+at /.test(line));
  error.stack = [`Error: ${message}`, ...frames(stack), ...frames(error.stack).slice(1)].join("\n");
  return error;
}
