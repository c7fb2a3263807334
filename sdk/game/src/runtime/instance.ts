import type { Definition } from "../game.ts";
import { Reject } from "../reject.ts";
import { noBytes } from "./bytes.ts";
import { decode } from "./cbor.ts";
import { declarationOf, layoutsOf, rewindOf } from "./check.ts";
import { handle, reasonOf } from "./events.ts";
import { LiveRoom, type Values } from "./live-room.ts";
import type { Changes, Input, Outcome, Start, Turn, TurnEvent } from "./messages.ts";
import { definitionFor } from "./pairing.ts";
import { restore, Unrestorable } from "./restore.ts";
import { runTick } from "./tick.ts";
import { Failure, Transactions } from "./transactions.ts";

/**
 * A game running one room. An error on one player's frame is undone, and listed in the changes' faults. Any other is
 * thrown as a Failure, after which the instance takes no more turns.
 */
export class Instance {
  /** The event whose hook is running, or threw. */
  event: TurnEvent | undefined;
  /** Called when `event` or `input` changes. */
  onProgress: (() => void) | undefined;
  /** After this many milliseconds a turn leaves its remaining events to the next, so that slow commands do not add up to a hang. */
  eventTime = 100;

  readonly #definition: Definition;
  readonly #game: Transactions;
  readonly #room: LiveRoom;
  /** As the host has them. */
  #reported: Values | undefined;
  #waiting: TurnEvent[] = [];
  #handled = 0;
  #late: { actor: string | undefined; failure: Failure }[] = [];

  constructor(game: Definition, start: Start) {
    const definition = definitionFor(game, start.type.name);
    this.#definition = definition;
    this.#room = new LiveRoom(start, layoutsOf(definition), rewindOf(definition));
    this.#game = new Transactions(definition, this.#room);
  }

  /** The input whose handler is running, or threw. */
  get input(): Input | undefined {
    return this.#room.input;
  }

  /** What the declared state counted toward its limit after the last turn. */
  get size(): number {
    return this.#room.world.size + this.#room.restSize;
  }

  /** Begins or resumes the room, and returns its whole declared state. It throws Unrestorable or a Failure. */
  start(start: Start): Changes {
    const [game, room] = [this.#game, this.#room];
    return this.#run(() => {
      if (start.resumed) {
        restore(this.#definition, start, room);
        game.reset();
      } else {
        this.#create(start.params);
      }
      room.lostWrites = false;
      const changes = this.#report([]);
      return { ...changes, schema: declarationOf(this.#definition), timers: new Map(room.timers) };
    });
  }

  #create(params: Uint8Array): void {
    const [game, room] = [this.#game, this.#room];
    game.make();
    try {
      game.call("created", room, decode(params) ?? undefined);
    } catch (thrown) {
      if (!(thrown instanceof Reject)) throw thrown;
      room.values = { ...room.values, ending: { refusal: reasonOf(thrown), result: noBytes } };
    }
    game.runLeftForKicked();
  }

  /** Runs the hooks of a tick's events in order, then those of its inputs, then `tick`. It stops early if the room closes. */
  turn(turn: Turn): Changes {
    const [game, room] = [this.#game, this.#room];
    room.tick = room.world.tick = turn.tick;
    room.time = turn.time;
    for (const { actor, lag } of turn.inputs) if (lag > 0 && room.seat(actor)) room.lags.set(actor, lag);
    return this.#run(() => {
      if (this.#late.length > 0) this.#takeLateFailures();
      const outcomes = turn.events.length + this.#waiting.length > 0 ? this.#handleEvents(turn.events) : [];
      runTick(game, turn.inputs, (input) => {
        room.input = input;
        this.onProgress?.();
      });
      return this.#report(outcomes);
    });
  }

  /** Has the next turn fail as if a hook had thrown: for one sender's frame, or with no actor for the whole room. */
  failLater(actor: string | undefined, what: string, thrown: unknown): void {
    if (!this.#late.some((late) => late.actor === actor))
      this.#late.push({ actor, failure: new Failure(what, thrown) });
  }

  close(): void {
    this.#game.dispose();
  }

  #run(run: () => Changes): Changes {
    this.#room.running = true;
    try {
      return run();
    } catch (thrown) {
      throw thrown instanceof Failure || thrown instanceof Unrestorable ? thrown : new Failure(this.#game.hook, thrown);
    } finally {
      this.#room.running = false;
    }
  }

  #takeLateFailures(): void {
    for (const { actor, failure } of this.#late.splice(0)) {
      if (actor === undefined) throw failure;
      this.#game.blame(actor, "", failure);
    }
  }

  #handleEvents(given: TurnEvent[]): Outcome[] {
    const room = this.#room;
    const events = [...this.#waiting, ...given];
    const outcomes: Outcome[] = [];
    const until = performance.now() + this.eventTime;
    let done = 0;
    for (const event of events) {
      if (room.values.ending || (done > 0 && (room.output.nearLimit || performance.now() > until))) break;
      this.event = event;
      this.onProgress?.();
      const outcome = handle(this.#game, event);
      if (outcome && (outcome.rejection !== "" || outcome.answer.length > 0 || outcome.hold)) outcomes.push(outcome);
      this.#handled = event.id;
      done++;
    }
    this.event = undefined;
    this.onProgress?.();
    this.#waiting = events.slice(done);
    return outcomes;
  }

  /** Hands over all that changed since the last report. */
  #report(outcomes: Outcome[]): Changes {
    const [game, room, before] = [this.#game, this.#room, this.#reported];
    game.save();
    const { values, output, timerEdits } = room;
    // What a room holds from one turn to the next is costly for the garbage collector, so empty lists are kept.
    const { faults } = game;
    const changes: Changes = {
      schema: undefined,
      handled: this.#handled,
      outcomes,
      faults: faults.length > 0 ? faults : [],
      entities: room.world.report(),
      viewers: room.viewers.report(),
      timers: timerEdits.length > 0 ? new Map(timerEdits.map(([name]) => [name, room.timers.get(name)])) : undefined,
      properties: values.properties === before?.properties ? undefined : values.properties,
      blob: values.blob === before?.blob ? undefined : values.blob,
      locked: values.locked === before?.locked ? undefined : values.locked,
      messages: output.messages.length > 0 ? output.messages : [],
      events: output.events.length > 0 ? output.events : [],
      requests: output.requests.length > 0 ? output.requests : [],
      kicks: values.kicks,
      save: values.save,
      ending: values.ending,
    };
    if (values.save || values.kicks.length > 0) room.values = { ...values, kicks: [], save: false };
    this.#reported = values;
    room.roster.commit();
    room.output = output.next();
    if (timerEdits.length > 0) room.timerEdits = [];
    if (faults.length > 0) game.faults = [];
    return changes;
  }
}
