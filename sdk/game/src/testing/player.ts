import type { Contract, Game } from "../game.ts";
import type { Sender } from "../request.ts";
import type { Seat } from "../room.ts";
import type { Duration } from "../room-type.ts";
import { notFinite } from "../runtime/cbor.ts";
import { checkText } from "../runtime/limits.ts";
import type { AnswerOf, BodyOf, Call, NameIn, Result } from "./calls.ts";
import { answerOf, callOf, clientLimits, encodeSent } from "./calls.ts";
import { micros, second } from "./declared.ts";
import type { Driver } from "./driver.ts";
import { type Departure, type HeldSeat, type Moved, type Received, seatsOf } from "./model.ts";
import { requestLimits } from "./outgoing.ts";
import type { TestRoom } from "./room.ts";
import type { Session } from "./session.ts";
import { View } from "./view.ts";

export interface JoinOptions {
  spectator?: boolean;
  /** The custom claims of the actor's token. */
  claims?: Record<string, unknown>;
  payload?: unknown;
  /** Has `TestRoom.reserve` hold the seat first, so that the game gets this as `join.reservation`. */
  reservation?: { payload?: unknown; from?: Sender };
}

type ViewsOf<C extends Contract> = C extends { views: infer Views } ? Views : C["entities"];

/**
 * One client's session. It has only the entities that it may see, and while it is not connected those that it saw last.
 * Those that it does not own lack their private fields, and are rounded to their precision.
 */
export class TestPlayer<C extends Contract = Contract> extends View<ViewsOf<C>> {
  readonly actor: string;
  readonly room: TestRoom<C>;
  readonly #driver: Driver;
  readonly #session: Session;

  /** @internal */
  constructor(room: TestRoom<C>, driver: Driver, session: Session) {
    super(() => driver.host.sight.viewOf(session));
    this.actor = session.actor;
    this.room = room;
    this.#driver = driver;
    this.#session = session;
  }

  /** Why the session ended, once the player has been told. */
  get ended(): Departure | undefined {
    return this.#session.ended;
  }

  /** The roster as a connected player has it: with `hideRoster`, only its own seat. */
  get seats(): Seat[] {
    const { state, spec } = this.#driver.host;
    return seatsOf(state).filter(
      ({ actor }) => this.#session.connected && (!spec.type.hideRoster || actor === this.actor),
    );
  }

  /** Where the game has sent the player, unless the player has followed it there. */
  get moving(): Moved | undefined {
    const { moved, followed } = this.#session;
    return moved?.id === followed ? undefined : moved;
  }

  /**
   * Waits up to 10 s for a move, joins its room with the same claims, and runs until this room has heard of that. It throws
   * a Refusal if the other room refuses. Give that room's game if it is another, for its types.
   */
  follow<G extends Contract = C>(game?: Game<G>): TestPlayer<G> {
    const [driver, session, within] = [this.#driver, this.#session, requestLimits.timeout * 1000];
    driver.runOn(within, () => this.moving !== undefined);
    const { actor, moving } = this;
    if (!moving) throw new Error(`"${actor}" was sent to no other room within 10 s`);
    const to = this.room.cluster.room(moving.roomId, game);
    session.followed = moving.id;
    const there = to.join(actor, { claims: session.claims });
    driver.runOn(within, () => !driver.host.outgoing.moves(actor) || this.moving !== undefined);
    return there;
  }

  /** Returns those that have come since the last call. */
  messages(): Received[] {
    return this.#session.messages.splice(0);
  }

  /**
   * Has the player's later inputs say that its screen is this far behind the last tick, which is where `seenBy` then
   * looks. As on a host, that moment is kept within `maxRewind`, and never goes back.
   */
  seesBehind(time: Duration): void {
    this.#session.behind = micros("how far behind a player sees", time);
  }

  /** Sends an input, for the next tick. Steps are taken one a tick. It is lost if the player is not connected. */
  input<Name extends NameIn<C["inputs"]>>(name: Name, ...[value]: BodyOf<C["inputs"][Name]>): void {
    const { actor } = this;
    const { host } = this.#driver;
    const { inputs, behind } = this.#session;
    const body = encodeSent(`input "${checkText("an input's name", name)}"`, value, clientLimits.inputBody);
    if (host.seats.playing(this.#session)?.spectator !== false) return;
    const { state, pace } = host;
    const noTicks = name === pace.step && pace.tickRate === 0;
    const cause = noTicks ? "it is the game's stepped input, and the room's type has no tick rate" : notFinite(body);
    const seen = behind === undefined ? 0 : Math.max(state.tick - (behind * pace.tickRate) / second, 1);
    if (cause) host.faults.push({ actor, input: name, unreadable: true, cause, stack: "" });
    else inputs.add({ actor, name, body }, seen, pace);
  }

  /** Sends a command, runs the room until there is a result, and returns the answer. A rejection is thrown as a Refusal. */
  command<Name extends NameIn<C["commands"]>>(
    name: Name,
    ...body: BodyOf<C["commands"][Name]>
  ): AnswerOf<C["commands"][Name]> {
    this.#seat();
    const call = this.queue(name, ...body) as Call;
    this.#driver.until("a command's result", () => call.done || !this.#session.connected);
    if (!call.done) throw new Error(`the session of "${this.actor}" ended before the command was applied`);
    return answerOf(call) as AnswerOf<C["commands"][Name]>;
  }

  /** Sends a command and runs no tick, so that several can meet in one. A player who has dropped sends it on returning. */
  queue<Name extends NameIn<C["commands"]>>(
    name: Name,
    ...[body]: BodyOf<C["commands"][Name]>
  ): Readonly<Result<AnswerOf<C["commands"][Name]>>> {
    const call = callOf(name, body);
    this.#session.calls.push(call);
    this.#driver.host.takeCommands();
    return call as Result<AnswerOf<C["commands"][Name]>>;
  }

  /** Breaks the connection, and runs the tick in which grace starts. */
  drop(): void {
    const { host } = this.#driver;
    host.seats.startGrace(this.#seat());
    this.#session.disconnect(host.sight.viewOf(this.#session));
    this.#driver.step(1);
  }

  /** Connects again after `drop`, which takes a tick. It throws if the seat is gone. */
  return(): void {
    const [driver, session] = [this.#driver, this.#session];
    const { seats } = driver.host;
    const { ending } = driver.host.closing;
    const seat = seats.find(this.actor);
    if (ending || seat?.session !== session) {
      session.end(session.lastView, ending ? "room_closed" : seat ? "replaced" : "expired");
    } else {
      session.reconnect();
      seats.endGrace(seat);
    }
    driver.step(1);
    driver.until("a return", () => !session.connected || driver.caughtUp(this.actor));
    if (session.ended) throw new Error(`the session of "${this.actor}" has ended: ${session.ended.reason}`);
  }

  /** Gives up the seat, after any queued commands, which takes a tick. */
  leave(): void {
    this.#driver.host.seats.depart(this.#seat(), "left");
    this.#driver.until("a leave", () => !this.#session.connected);
  }

  #seat(): HeldSeat {
    const seat = this.#driver.open().seats.playing(this.#session);
    if (!seat) throw new Error(`"${this.actor}" is not connected: ${this.ended?.reason ?? "dropped"}`);
    return seat;
  }
}
