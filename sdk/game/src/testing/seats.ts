import type { LeaveReason } from "../hooks.ts";
import { notFinite } from "../runtime/cbor.ts";
import { limits } from "../runtime/limits.ts";
import type { JoinRequest } from "../runtime/messages.ts";
import { Refusal } from "./calls.ts";
import { second } from "./declared.ts";
import type { Host } from "./host.ts";
import type { HeldSeat } from "./model.ts";
import type { Session } from "./session.ts";

const faultWindow = 60 * second;
const barred = "this player made the game fail too often, and may join again within a minute";

/** A host's rules for taking, holding and losing a seat. */
export class Seats {
  readonly #host: Host;
  /** When each actor made the game fail. */
  readonly #failures = new Map<string, number[]>();

  constructor(host: Host) {
    this.#host = host;
  }

  find(actor: string): HeldSeat | undefined {
    return this.#host.state.seats.find((seat) => seat.actor === actor);
  }

  /** The seat for which a session may act. */
  playing(session: Session): HeldSeat | undefined {
    const seat = this.find(session.actor);
    return session.connected && seat?.session === session && !seat.leaving ? seat : undefined;
  }

  join(session: Session, asked: Pick<JoinRequest, "spectator" | "claimsJSON" | "payload">): void {
    const host = this.#host;
    const { state } = host;
    const { actor } = session;
    const held = this.find(actor);
    const reserved = state.reserved.includes(actor);
    const others = state.reserved.filter((other) => other !== actor);
    if (held && held.spectator !== asked.spectator) {
      throw new Refusal(
        "refused",
        `a seat cannot change between player and spectator: leave room ${host.spec.id} first`,
      );
    }
    if (held) {
      held.session.end(host.sight.viewOf(held.session), "replaced");
      Object.assign(held, { session, applied: 0 });
      this.endGrace(held);
      host.storeSoon();
      return;
    }
    const locked = new Refusal("room_locked", `room ${host.spec.id} is locked`);
    const invalid = notFinite(asked.payload);
    if (invalid) throw new Refusal("invalid", `in the payload, ${invalid}`);
    if (this.#barred(actor)) throw new Refusal("refused", barred);
    if (state.locked && !reserved) throw locked;
    const taken = state.seats.filter((seat) => seat.spectator === asked.spectator).length;
    const { spectators, capacity } = host.spec.type;
    if (asked.spectator ? taken >= spectators : taken + others.length >= capacity) {
      const seats = asked.spectator ? `${spectators} seats for spectators` : `${capacity} seats for players`;
      throw new Refusal("room_full", `room ${host.spec.id} is full: it has ${seats}`);
    }
    host.applying = true;
    host.queue.add({
      events: [
        { type: "join", actor, reserved, awaited: others.length, reservation: undefined, profile: undefined, ...asked },
      ],
      cause: "join",
      settle(outcome) {
        host.applying = false;
        if (outcome?.rejection) {
          const refusal = new Refusal(outcome.full ? "room_full" : "refused", outcome.rejection);
          session.refusal = state.locked && !reserved ? locked : refusal;
          return;
        }
        state.seats.push({ actor, spectator: asked.spectator, session, applied: 0, graceEnds: undefined });
        state.reserved = state.reserved.filter((other) => other !== actor);
        host.storeSoon();
      },
    });
  }

  startGrace(seat: HeldSeat): void {
    const host = this.#host;
    const left = host.spec.type.grace;
    seat.graceEnds = host.state.time + left;
    host.queue.add({ seat, events: [{ type: "graceStarted", actor: seat.actor, left }], settle: host.storeSoon });
  }

  endGrace(seat: HeldSeat): void {
    const host = this.#host;
    if (seat.graceEnds === undefined) return;
    seat.graceEnds = undefined;
    host.queue.add({
      seat,
      events: [{ type: "graceEnded", actor: seat.actor, returned: true }],
      settle: host.storeSoon,
    });
  }

  depart(seat: HeldSeat, reason: LeaveReason, detail = ""): void {
    const { actor } = seat;
    const ended = reason === "expired" ? [{ type: "graceEnded", actor, returned: false } as const] : [];
    seat.leaving = reason;
    this.#host.queue.add({
      seat,
      events: [...ended, { type: "left", actor, reason }],
      cause: "left",
      settle: () => this.remove(seat, reason, detail),
    });
  }

  remove(seat: HeldSeat, reason: LeaveReason, detail: string): void {
    const host = this.#host;
    const { state } = host;
    if (!state.seats.includes(seat)) return;
    state.seats = state.seats.filter((other) => other !== seat);
    if (!seat.spectator) state.emptySince = state.time;
    host.queue.withdraw(seat);
    // One who has dropped finds out on returning.
    if (seat.session.connected) seat.session.end(host.sight.viewOf(seat.session), reason, detail);
    host.storeSoon();
  }

  /** When the next grace window ends, or the reservations do. */
  deadline(): number {
    const { seats } = this.#host.state;
    return Math.min(
      this.#reservedUntil(),
      ...seats.map((seat) => (seat.leaving ? Infinity : (seat.graceEnds ?? Infinity))),
    );
  }

  expire(): void {
    const host = this.#host;
    const { state } = host;
    for (const seat of state.seats) {
      if (seat.leaving || state.time < (seat.graceEnds ?? Infinity)) continue;
      this.depart(seat, "expired");
      if (!seat.spectator && host.spec.type.onGraceEnd === "close_room") {
        host.close("grace_expired", `${seat.actor} did not return`);
      }
    }
    if (state.time >= this.#reservedUntil()) {
      state.reserved = [];
      host.storeSoon();
    }
  }

  #reservedUntil(): number {
    const { state, spec } = this.#host;
    return state.reserved.length > 0 ? Math.max(spec.type.grace, 2 * second) : Infinity;
  }

  countFailure(actor: string): void {
    const host = this.#host;
    this.#failures.set(actor, [...(this.#failures.get(actor) ?? []), host.state.time].slice(-limits.faults));
    const seat = this.find(actor);
    if (!seat || seat.leaving || !this.#barred(actor)) return;
    host.queue.withdraw(seat);
    this.depart(seat, "kicked", barred);
  }

  #barred(actor: string): boolean {
    const recent = this.#failures.get(actor)?.filter((at) => this.#host.state.time - at < faultWindow);
    return recent?.length === limits.faults;
  }
}
