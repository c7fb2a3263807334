import type { Seat } from "./room.ts";
import type { EventOf, SessionEvent } from "./session.ts";
import type { LeaveReason } from "./terms.ts";

type Emit = (event: SessionEvent) => void;

/** A room's seats as one session knows them, in the order taken. It emits no event twice. */
export class Roster {
  #seats = new Map<string, Seat>();
  readonly #emit: Emit;

  constructor(emit: Emit) {
    this.#emit = emit;
  }

  get seats(): Seat[] {
    return [...this.#seats.values()];
  }

  set seats(seats: Seat[]) {
    this.#seats = new Map(seats.map((seat) => [seat.actor, seat]));
  }

  join(seat: Seat): void {
    const known = this.#seats.get(seat.actor);
    if (!known) this.#emit({ type: "seat_joined", seat });
    this.#seats.set(seat.actor, { ...seat, inGrace: known?.inGrace ?? false });
    if (seat.inGrace) this.startGrace(seat.actor, seat.graceDeadline ?? 0);
    else this.endGrace(seat.actor, true);
  }

  leave(actor: string, reason?: LeaveReason): void {
    if (this.#seats.delete(actor)) this.#emit({ type: "seat_left", actor, reason });
  }

  startGrace(actor: string, deadline: number): void {
    const seat = this.#seats.get(actor);
    if (!seat) return;
    this.#seats.set(actor, { ...seat, inGrace: true, graceDeadline: deadline });
    if (!seat.inGrace) this.#emit({ type: "grace_started", actor, authority: false, deadline });
  }

  endGrace(actor: string, returned: boolean): void {
    const seat = this.#seats.get(actor);
    // An expiry is reported even if the seat's removal already was.
    if (returned && !seat?.inGrace) return;
    if (seat) this.#seats.set(actor, { actor, spectator: seat.spectator, inGrace: false });
    this.#emit({ type: "grace_ended", actor, authority: false, returned });
  }

  /** Adopts the room's own list, and emits the events that were missed. */
  replace(seats: Seat[]): void {
    const present = new Set(seats.map((seat) => seat.actor));
    for (const gone of this.seats.filter((seat) => !present.has(seat.actor))) {
      if (gone.inGrace) this.endGrace(gone.actor, false);
      this.leave(gone.actor);
    }
    for (const seat of seats) this.join(seat);
    this.seats = seats;
  }
}

/** How many beats after a reconnect the session waits for an open window to be announced again. */
const confirmBeats = 2;

/** An external authority's grace window as one session knows it. */
export class AuthorityGrace {
  #open = false;
  /** Counts down after a reconnect: a window that is still open is announced again, but one that ended is not. */
  #beatsLeft = 0;
  readonly #emit: Emit;

  constructor(emit: Emit) {
    this.#emit = emit;
  }

  start(deadline: number): void {
    if (!this.#open) this.#emit({ type: "grace_started", actor: "", authority: true, deadline });
    this.#open = true;
    this.#beatsLeft = 0;
  }

  end(returned: boolean): void {
    if (this.#open) this.#emit({ type: "grace_ended", actor: "", authority: true, returned });
    this.#open = false;
    this.#beatsLeft = 0;
  }

  /** A new epoch ends the window, since the room admits nobody until it has an authority. */
  resume(cause: EventOf<"resumed">["cause"]): void {
    if (cause !== "reconnect") this.end(cause !== "failover");
    else if (this.#open) this.#beatsLeft = confirmBeats;
  }

  beat(): void {
    if (this.#beatsLeft > 0 && --this.#beatsLeft === 0) this.end(true);
  }

  /** Handles an update, which shows that an unconfirmed window has ended. */
  gameRan(): void {
    if (this.#beatsLeft > 0) this.end(true);
  }
}
