import type { Definition } from "../game.ts";
import type { Notice } from "../hooks.ts";
import type { Sender } from "../request.ts";
import { decode, notFinite } from "../runtime/cbor.ts";
import { declarationOf, rewindOf } from "../runtime/check.ts";
import { Instance } from "../runtime/instance.ts";
import { allowance, checkSize, limits } from "../runtime/limits.ts";
import type { Changes, Fault, Message, Outcome, Start } from "../runtime/messages.ts";
import type { Call } from "./calls.ts";
import { Closing } from "./closing.ts";
import { second } from "./declared.ts";
import { Errands } from "./errands.ts";
import { Holds } from "./holds.ts";
import { resumeCommands } from "./incoming.ts";
import { Inputs, type Pace } from "./inputs.ts";
import { applyTo, copyOf, type HeldSeat, type Received, type Spec, type State, seatsOf } from "./model.ts";
import { Outgoing } from "./outgoing.ts";
import { Queue, type Work } from "./queue.ts";
import { Seats } from "./seats.ts";
import { Sight } from "./sight.ts";
import type { Trip } from "./trips.ts";

/**
 * A model of the host that runs a room from one snapshot until its loss or a transfer. It follows the Go package
 * internal/rooms, and test/scenarios holds it to that. `now` is the wall clock, in microseconds.
 */
export class Host {
  readonly spec: Spec;
  readonly game: Definition;
  readonly state: State;
  readonly queue = new Queue();
  readonly seats = new Seats(this);
  readonly holds = new Holds(this);
  readonly outgoing = new Outgoing(this);
  readonly errands = new Errands();
  readonly closing = new Closing(this);
  readonly sight: Sight;
  readonly pace: Pace;
  /** The last snapshot. */
  stored: State;
  /** Not yet taken by the test. */
  readonly faults: Fault[] = [];
  readonly events: Received[] = [];
  /** When the notice of a transfer runs out, once the game has it. */
  #noticeEnds = Infinity;
  noticeOver = false;

  readonly #instance: Instance;
  /** The wall clock less the room's. */
  readonly #behind: number;
  /** The number of the next tick's place on the wall clock, from the first tick on. */
  #slot: number | undefined;
  #storedAt: number;
  #changed = false;
  #urgent = false;
  /** From `created` or `resumed`, before anyone was connected. */
  #early: Message[];
  readonly #firing = new Set<string>();

  /** It throws if the game cannot start, and leaves the snapshot as it is. */
  constructor(spec: Spec, game: Definition, stored: State, now: number) {
    this.spec = spec;
    this.game = game;
    this.stored = stored;
    this.state = copyOf(stored);
    const { traits, steppedInput: step } = declarationOf(game);
    const { tickRate } = spec.type;
    const placed = [...traits.values()].some(({ position }) => position.length > 0);
    this.sight = new Sight(this.state, traits);
    this.pace = { step, tickRate, window: placed ? (rewindOf(game) * tickRate) / 1000 : 0 };
    this.#behind = now - stored.time;
    this.#storedAt = now;
    const start = startOf(spec, stored);
    this.#instance = new Instance(game, start);
    this.#instance.eventTime = Infinity; // A slow machine or a breakpoint must not change what a test sees.
    try {
      const changes = this.#instance.start(start);
      this.#early = changes.messages;
      this.outgoing.resume();
      resumeCommands(this);
      this.#apply({ ...changes, messages: [] });
    } catch (thrown) {
      this.stop();
      throw thrown;
    }
    for (const { session } of this.state.seats) session.inputs = new Inputs();
    this.storeSoon();
  }

  get started(): boolean {
    return this.#slot !== undefined;
  }

  get sender(): Sender {
    return { room: this.spec.id, type: this.spec.type.name };
  }

  stop(): void {
    this.#instance.close();
  }

  readonly storeSoon = (): void => {
    this.#changed = this.#urgent = true;
  };

  noteChange(): void {
    this.#changed = true;
  }

  /** Queues work that goes on without the game, if the room closes first. */
  tellGame(work: Work): void {
    if (this.closing.decided) work.settle?.(undefined);
    else this.queue.add({ ...work, outlivesGame: true });
  }

  /** Hands over the tries that are due, and tells players of their moves. */
  dispatch(now: () => number): Trip[] {
    const trips = this.errands.due(() => now() - this.#behind);
    for (const { actor, session } of this.outgoing.anyMoving ? this.state.seats : []) {
      if (session.connected) session.moved = this.outgoing.noteFor(actor) ?? session.moved;
    }
    this.closing.seeOff();
    return trips;
  }

  /** Brings the room's clock up to the present. */
  observe(now: number): void {
    if (!this.closing.ending) this.state.time = now - this.#behind;
  }

  /** When `turn`, `store` or `dispatch` next has something to do. */
  next(now: number): number {
    if (this.closing.decided) return this.errands.deadline() + this.#behind;
    if (this.#slot === undefined) return now;
    const { tickRate } = this.spec.type;
    if (tickRate > 0) return Math.min(this.#slotTime(this.#slot), this.#nextWrite(now));
    if (this.#hasWork()) return now;
    const timer = Math.min(...this.state.timers.values());
    const deadline = Math.min(
      timer,
      this.seats.deadline(),
      this.holds.deadline(),
      this.errands.deadline(),
      this.#noticeEnds,
      this.closing.emptyDeadline(),
    );
    return Math.min(deadline + this.#behind, this.closing.lifetimeDeadline(), this.#nextWrite(now));
  }

  #slotTime(slot: number): number {
    return Math.floor((slot * second) / this.spec.type.tickRate);
  }

  #hasWork(): boolean {
    return this.queue.busy || this.state.seats.some((seat) => seat.session.inputs.any);
  }

  /** Runs a tick if one is due, and reports whether it did. */
  turn(now: number): boolean {
    const { state } = this;
    const { tickRate } = this.spec.type;
    if (this.closing.decided) return false;
    if (this.#slot !== undefined && tickRate > 0 && now < this.#slotTime(this.#slot)) return false;
    this.#expire(now);
    if (this.started && tickRate === 0 && !this.#hasWork()) return false;
    // Players must not see a host's first tick, and then go back from it.
    if (!this.started && this.spec.type.seen && state.seats.length > 0) this.#changed = true;
    // Ticks are spaced from a whole second, and the first gap is at least half of one.
    this.#slot = this.#slot === undefined ? Math.floor((now * tickRate) / second + 0.5) + 1 : this.#slot + 1;
    const tick = ++state.tick;
    const inputs = state.seats.flatMap((seat) => seat.session.inputs.take(tick, this.pace).filter(() => !seat.leaving));
    this.#apply(this.#instance.turn({ tick, time: state.time, events: this.queue.send(), inputs }));
    return true;
  }

  #apply(changes: Changes): void {
    const { state, seats, queue, sight } = this;
    const { size } = this.#instance;
    if (size > allowance(limits.state, false)) checkSize("the room's declared state", size, limits.state);
    const wasLocked = state.locked;
    sight.beforeRemoving(changes.entities);
    if (applyTo(state, changes)) this.#changed = true;
    sight.stale();
    if (changes.save) this.#urgent = true;
    if (state.locked !== wasLocked || changes.events.length > 0) this.storeSoon();
    if (changes.messages.length > 0 && !this.spec.type.seen) this.#changed = true;
    for (const { name, body } of changes.events) this.events.push({ name, body: decode(body) });
    const messages = [...(this.started ? this.#early.splice(0) : []), ...changes.messages];
    const causes = messages.map((message) => queue.causeOf(message.event));
    for (const fault of changes.faults) {
      this.faults.push(fault);
      if (!fault.unreadable) seats.countFailure(fault.actor);
    }
    queue.settle(changes.handled, changes.outcomes);
    for (const [i, message] of messages.entries()) {
      for (const seat of state.seats) {
        if (!seat.session.connected || !sight.reaches(message.audience, seat)) continue;
        seat.session.receive(message, causes[i] ?? "", state);
      }
    }
    for (const { actor, reason } of changes.kicks) {
      const seat = seats.find(actor);
      if (seat && this.started) seats.remove(seat, seat.leaving ?? "kicked", reason);
      // Nobody is connected yet during `resumed`, so the player only finds the seat gone.
      else if (seat) seats.remove(seat, "expired", "");
    }
    this.outgoing.take(changes.requests);
    if (this.started) sight.update();
    if (changes.ending) this.closing.decide(changes.ending);
  }

  /** Cuts a snapshot if one is due. */
  store(now: number): void {
    if (this.closing.decided || now < this.#nextWrite(now)) return;
    this.stored = copyOf(this.state);
    this.#storedAt = now;
    this.#changed = this.#urgent = false;
    for (const { session } of this.state.seats) session.unstored = [];
  }

  #nextWrite(now: number): number {
    const { state, spec } = this;
    if (this.#changed && (this.#urgent || spec.type.seen)) return now;
    const countingDown = state.timers.size > 0 || state.seats.some((seat) => seat.graceEnds !== undefined);
    return this.#changed || countingDown ? this.#storedAt + spec.type.snapshotInterval : Infinity;
  }

  /** Queues the commands that connected players have yet to send. */
  takeCommands(): void {
    for (const seat of this.started && !this.closing.decided ? this.state.seats : []) {
      const { session } = seat;
      if (!this.seats.playing(session)) continue;
      for (const call of session.calls.slice(session.sent)) this.command(seat, call, ++session.sent);
    }
  }

  /** A backend's has no seat. */
  command(seat: HeldSeat | undefined, call: Call, seq: number): void {
    const actor = seat?.actor ?? "";
    const refused = notFinite(call.body) ?? (seat?.spectator ? "spectators cannot send commands" : undefined);
    const session = seat?.session;
    const settle = (outcome: Outcome | undefined) => {
      const rejection = refused ?? (outcome?.rejection || undefined);
      const result = { done: true, rejection, answer: outcome && !refused ? decode(outcome.answer) : undefined };
      if (session?.connected === false) session.missed.set(call, result);
      else Object.assign(call, result);
      this.#changed = true;
      if (!seat) this.#urgent = true;
      else if (seat.session === session) seat.applied = seq;
    };
    const events = refused
      ? []
      : [{ type: "command", actor, name: call.name, body: call.body, from: undefined } as const];
    this.queue.add({ seat, events, cause: `command ${seq} ${actor}`, settle });
  }

  announceTransfer(reason: string): void {
    const ends = this.state.time + this.spec.type.notice;
    this.notice("transfer", reason, this.spec.type.notice, () => {
      this.#noticeEnds = ends;
    });
  }

  notice(action: Notice["action"], reason: string, left: number, settle = () => {}): void {
    this.queue.add({ events: [{ type: "notice", action, reason, left }], settle });
  }

  #expire(now: number): void {
    const { state } = this;
    this.seats.expire();
    this.holds.expire();
    const due = [...state.timers].filter(([name, at]) => at <= state.time && !this.#firing.has(name));
    for (const [name, at] of due.sort(([a, aDue], [b, bDue]) => aDue - bDue || (a < b ? -1 : 1))) {
      this.#firing.add(name);
      const settle = () => this.#firing.delete(name);
      this.queue.add({ events: [{ type: "timer", name, due: at }], cause: `timer ${name}`, settle });
    }
    if (state.time >= this.#noticeEnds) [this.noticeOver, this.#noticeEnds] = [true, Infinity];
    this.closing.expire(now);
  }
}

function startOf({ id, type, creator, params }: Spec, state: State): Start {
  return {
    ...state,
    roomID: id,
    type,
    creator,
    params,
    resumed: state.schema !== undefined,
    lostWrites: false,
    seats: seatsOf(state),
    entities: [...state.entities.values()],
    viewers: [...state.viewers.values()],
    properties: new Map(Object.entries(state.properties)),
  };
}
