import type { CloseReason } from "../hooks.ts";
import { decode } from "../runtime/cbor.ts";
import type { Ending as EndedByGame } from "../runtime/messages.ts";
import type { Host } from "./host.ts";
import type { Ending } from "./model.ts";

/** A host's rules for when a room closes, and for whom it then waits. `now` is the wall clock. */
export class Closing {
  /** Set once the game runs no more. The room closes when its moves are over, and then has its `ending`. */
  decided: Ending | undefined;
  ending: Ending | undefined;
  readonly #host: Host;
  /** The platform's close, which is queued for the game. */
  #asked: { reason: CloseReason; detail: string; handled: boolean } | undefined;
  #lifetimeNoted = false;

  constructor(host: Host) {
    this.#host = host;
  }

  get lingers(): boolean {
    return this.decided !== undefined && !this.ending;
  }

  get begun(): boolean {
    return Boolean(this.decided ?? this.#asked);
  }

  /** Closes the room for the platform, once the game has handled that. */
  ask(reason: CloseReason, detail = ""): void {
    if (this.begun) return;
    const host = this.#host;
    if (reason !== "max_lifetime") host.notice("close", reason, 0);
    const asked = { reason, detail, handled: false };
    this.#asked = asked;
    host.queue.add({ events: [{ type: "closing", reason }], settle: () => Object.assign(asked, { handled: true }) });
  }

  decide({ refusal, result }: EndedByGame): void {
    const byGame = { reason: refusal ? "refused" : "finished", detail: refusal ?? "" } as const;
    const { reason, detail } = this.#asked?.handled ? this.#asked : byGame;
    this.decided = { reason, detail, result: decode(result) };
    this.#host.queue.recall();
    // Nobody may take them, and their rooms may be ones that this room waits for.
    if (this.#host.outgoing.anyMoving) this.#host.state.holds.clear();
    this.seeOff();
  }

  /** Dismisses all but those who are being moved, and closes a lingering room once there are none. */
  seeOff(): void {
    const { outgoing } = this.#host;
    if (!this.decided || this.ending) return;
    if (outgoing.anyMoving) this.#dismiss((actor) => !outgoing.moves(actor));
    else this.end(this.decided);
  }

  end(ending: Ending): void {
    const host = this.#host;
    this.ending = this.decided = ending;
    this.#dismiss(() => true);
    // What has an effect without its reply still goes out.
    host.errands.keep(({ id, request: { kind } }) => host.state.sent.has(id) && kind !== "move" && kind !== "watch");
    host.stop();
  }

  #dismiss(chosen: (actor: string) => boolean): void {
    const { state, sight } = this.#host;
    for (const { actor, session } of state.seats) {
      if (session.connected && chosen(actor)) session.end(sight.viewOf(session), "room_closed");
    }
  }

  expire(now: number): void {
    const host = this.#host;
    const { created, type } = host.spec;
    if (host.state.time >= this.emptyDeadline()) this.ask("empty");
    if (now < this.lifetimeDeadline()) return;
    if (this.#lifetimeNoted) this.ask("max_lifetime");
    else host.notice("close", "max_lifetime", Math.max(created + type.maxLifetime - now, 0));
    this.#lifetimeNoted = true;
  }

  emptyDeadline(): number {
    const { state, seats, spec } = this.#host;
    const held = this.#asked || seats.applicant || state.holds.size > 0 || state.seats.some((seat) => !seat.spectator);
    return held ? Infinity : state.emptySince + spec.type.emptyTimeout;
  }

  /** On the wall clock: first to warn, then to close. */
  lifetimeDeadline(): number {
    const { created, type } = this.#host.spec;
    return this.#asked ? Infinity : created + type.maxLifetime - (this.#lifetimeNoted ? 0 : type.notice);
  }
}
