import type { LeaveReason } from "../hooks.ts";
import { noBytes } from "../runtime/bytes.ts";
import { notFinite } from "../runtime/cbor.ts";
import { limits } from "../runtime/limits.ts";
import type { JoinRequest, Request } from "../runtime/messages.ts";
import { Refusal } from "./calls.ts";
import { second } from "./declared.ts";
import type { Host } from "./host.ts";
import type { HeldSeat, Hold } from "./model.ts";
import { requestLimits } from "./outgoing.ts";
import type { Work } from "./queue.ts";
import type { Session } from "./session.ts";

const faultWindow = 60 * second;
const barred = "this player made the game fail too often, and may join again within a minute";

const noProfile = "the game could not look this player up, since its backend did not answer: try again later";

type Asked = Pick<JoinRequest, "spectator" | "claimsJSON" | "payload">;

interface Applicant extends Asked {
  readonly actor: string;
  readonly session: Session;
  /** The reservation that it comes on. */
  readonly hold: Hold | undefined;
}

/** A host's rules for taking, holding and losing a seat. */
export class Seats {
  /** The request for a seat that waits for the game, or for a backend. A test makes one at a time. */
  applicant: Applicant | undefined;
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

  join(session: Session, asked: Asked): void {
    const host = this.#host;
    const { state } = host;
    const { actor } = session;
    const held = this.find(actor);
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
    const { id, reservedOnly, type } = host.spec;
    const hold = host.holds.find(actor, asked.spectator);
    const invalid = notFinite(asked.payload);
    if (invalid) throw new Refusal("invalid", `in the payload, ${invalid}`);
    if (this.#barred(actor)) throw new Refusal("refused", barred);
    if (state.locked && !hold) throw this.#locked();
    if (reservedOnly && !asked.spectator && !hold) {
      throw new Refusal("room_locked", `room ${id} takes only players for whom a seat is reserved`);
    }
    if (this.free(asked.spectator) <= 0 && (asked.spectator || !state.holds.has(actor))) {
      const seats = asked.spectator ? `${type.spectators} seats for spectators` : `${type.capacity} seats for players`;
      throw new Refusal("room_full", `room ${id} is full: it has ${seats}`);
    }
    this.applicant = { ...asked, actor, session, hold };
    this.#askGame(this.applicant, undefined);
  }

  #locked(): Refusal {
    return new Refusal("room_locked", `room ${this.#host.spec.id} is locked`);
  }

  /** How many seats of a kind are not taken, reserved or asked for. */
  free(spectator: boolean): number {
    const { state, spec } = this.#host;
    const { applicant } = this;
    const asked = applicant?.spectator === spectator && (spectator || !state.holds.has(applicant.actor)) ? 1 : 0;
    const taken = state.seats.filter((seat) => seat.spectator === spectator).length;
    return (spectator ? spec.type.spectators : spec.type.capacity - state.holds.size) - taken - asked;
  }

  #askGame(applicant: Applicant, profile: Uint8Array | undefined): void {
    const host = this.#host;
    const { session: _, hold, ...asked } = applicant;
    const reservation = hold?.from && hold;
    const [reserved, awaited] = [hold?.byCreator ?? false, host.holds.awaited(asked.actor)];
    host.queue.add({
      events: [{ type: "join", ...asked, reserved, awaited, reservation, profile }],
      cause: "join",
      settle: (outcome) => {
        if (outcome?.hold) this.#lookUp(applicant, outcome.hold);
        else if (!outcome?.rejection) this.#admit(applicant);
        else if (host.state.locked && !hold) this.#turnAway(applicant, this.#locked());
        else this.#turnAway(applicant, new Refusal(outcome.full ? "room_full" : "refused", outcome.rejection));
      },
    });
  }

  #lookUp(applicant: Applicant, request: Request): void {
    const { errands, sender: from, state } = this.#host;
    const ask = { id: `${from.room}/j${applicant.session.id}`, from, request, reserved: false };
    errands.start(ask, state.time + (request.timeout || requestLimits.profileTimeout) * 1000, ({ failure, answer }) => {
      if (!failure) this.#askGame(applicant, answer ?? noBytes);
      else this.#turnAway(applicant, new Refusal("refused", failure.code === "refused" ? failure.message : noProfile));
    });
  }

  /** It ends another room's reservation too, so that a move hears of it at once. */
  #turnAway({ session, hold }: Applicant, refusal: Refusal): void {
    this.applicant = undefined;
    session.refusal = refusal;
    if (hold?.from) this.#host.holds.lapse(hold);
  }

  #admit({ actor, spectator, session, hold }: Applicant): void {
    const { state, holds, storeSoon } = this.#host;
    this.applicant = undefined;
    state.seats.push({ actor, spectator, session, applied: 0, graceEnds: undefined });
    if (hold) holds.noteArrival(hold);
    if (!spectator) holds.drop(state.holds.get(actor));
    storeSoon();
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
    const work: Work = {
      seat,
      events: [...ended, { type: "left", actor, reason }],
      cause: "left",
      settle: () => this.remove(seat, reason, detail),
    };
    if (reason === "moved") this.#host.tellGame(work);
    else this.#host.queue.add(work);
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

  /** When the next grace window ends. */
  deadline(): number {
    return Math.min(...this.#host.state.seats.map((seat) => this.#expiry(seat)));
  }

  #expiry({ actor, leaving, graceEnds = Infinity }: HeldSeat): number {
    return leaving || this.#host.outgoing.inTransit(actor) ? Infinity : graceEnds;
  }

  expire(): void {
    const host = this.#host;
    const { state } = host;
    for (const seat of state.seats) {
      if (state.time < this.#expiry(seat)) continue;
      this.depart(seat, "expired");
      if (!seat.spectator && host.spec.type.onGraceEnd === "close_room") {
        host.closing.ask("grace_expired", `${seat.actor} did not return`);
      }
    }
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
