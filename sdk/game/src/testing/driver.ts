import type { Definition } from "../game.ts";
import type { Fault } from "../runtime/messages.ts";
import { Failure } from "../runtime/transactions.ts";
import { Refusal } from "./calls.ts";
import { second } from "./declared.ts";
import { Host } from "./host.ts";
import { copyOf, type Received, type Spec, type State } from "./model.ts";

/** How much simulated time a room gets for something that takes a few ticks. */
const patience = 3600 * second;
/** How often a room may run with no time passing. */
const maxSpins = 100_000;

/** Runs a room's hosts, one after another, on a simulated wall clock in microseconds. */
export class Driver {
  host: Host;
  now: number;
  /** The room's clock at the last tick. */
  tickTime: number;
  readonly events: Received[] = [];
  readonly faults: Fault[] = [];
  readonly #allowFaults: boolean;
  /** What stopped the room. */
  #failure: unknown;

  constructor(spec: Spec, game: Definition, state: State, allowFaults: boolean) {
    this.now = this.tickTime = state.time;
    this.#allowFaults = allowFaults;
    this.host = this.start(spec, game, state);
    this.switchTo(this.host);
  }

  start(spec: Spec, game: Definition, state: State): Host {
    try {
      return new Host(spec, game, state, this.now);
    } catch (thrown) {
      throw explained(thrown);
    }
  }

  /** Runs a new host until connected players are back, and their commands since its snapshot have been applied again. */
  switchTo(host: Host): void {
    if (host !== this.host) this.host.stop();
    this.host = host;
    this.tickTime = host.state.time;
    const { seats } = host.state;
    for (const seat of seats) seat.session.sent = seat.applied;
    this.until("the room to start", () => host.started && seats.every((seat) => this.caughtUp(seat.actor)));
  }

  caughtUp(actor: string): boolean {
    const seat = this.host.seats.find(actor);
    return !seat?.session.connected || seat.applied === seat.session.calls.length;
  }

  failover(): void {
    const { spec, game, stored, state } = this.open();
    if (spec.type.onLoss === "close") {
      this.host.end({ reason: "authority_lost", detail: "", result: undefined });
      Object.assign(state, copyOf(stored));
      this.tickTime = stored.time;
      return;
    }
    const until = stored.time + spec.type.snapshotInterval + spec.type.maxUnprotected;
    if (!spec.type.seen) for (const { session } of state.seats) session.expectRepeats(stored.tick, until);
    this.switchTo(this.start(spec, game, stored));
  }

  transfer(build: Definition, reason: string): void {
    const host = this.open();
    host.announceTransfer(reason);
    this.run(host.spec.type.notice + patience, () => host.noticeOver);
    if (host.ending) return;
    host.storeSoon();
    host.store(this.now);
    let next: Host;
    try {
      next = this.start(host.spec, build, host.stored);
    } catch (refusal) {
      this.switchTo(this.start(host.spec, host.game, host.stored));
      throw refusal;
    }
    this.switchTo(next);
  }

  /** Returns the host, unless the room has closed. */
  open(): Host {
    const { ending, spec } = this.host;
    if (this.#failure) throw this.#failure;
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

  advance(time: number): void {
    const end = this.now + time;
    this.run(time, () => false);
    this.now = end;
    this.host.observe(end);
  }

  until(what: string, done: () => boolean): void {
    this.run(patience, done);
    if (!done() && !this.host.ending) throw new Error(`waited an hour of simulated time for ${what}`);
  }

  /** Runs the room until it is done, has closed, or has nothing more to do within the time. */
  run(within: number, done: () => boolean): void {
    if (this.#failure) throw this.#failure;
    const { host } = this;
    const end = this.now + within;
    this.flush();
    for (let spins = 0; !done() && !host.ending; spins++) {
      const next = host.next(this.now);
      if (next > end) return;
      if (next > this.now) [this.now, spins] = [next, 0];
      if (spins > maxSpins) {
        throw new Error(`the room ran ${maxSpins} times with no time passing: does a timer keep setting itself to 0?`);
      }
      host.observe(this.now);
      try {
        if (host.turn(this.now)) this.tickTime = host.state.time;
      } catch (thrown) {
        this.#failure = explained(thrown);
        throw this.#failure;
      }
      this.flush();
    }
  }

  flush(): void {
    const { host } = this;
    host.store(this.now);
    host.takeCommands();
    for (const event of host.events.splice(0)) this.events.push(event);
    for (const fault of host.faults.splice(0)) {
      const { actor, input, unreadable, cause, stack } = fault;
      if (this.#allowFaults) this.faults.push(fault);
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
