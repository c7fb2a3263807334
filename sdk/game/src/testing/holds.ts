import type { Sender } from "../request.ts";
import type { Request } from "../runtime/messages.ts";
import { type Answer, failed } from "./errands.ts";
import type { Host } from "./host.ts";
import type { Hold, Spec, State } from "./model.ts";

const guest = /^guest-[a-z2-7]{30}$/;

function createdBy({ creator }: Spec, from: Sender): boolean {
  return creator.scope === "room" && creator.subject === from.room;
}

/** Holds a seat for each place, in place of any earlier hold for its actor. */
export function holdPlaces(
  spec: Spec,
  state: State,
  { id, from, places, ends }: { id: string; from: Sender; places: Request["places"]; ends: number },
): void {
  const arrived: string[] = [];
  for (const { actor, payload } of places) {
    if (state.seats.some((seat) => seat.actor === actor)) {
      arrived.push(actor);
      continue;
    }
    state.holds.delete(actor);
    state.holds.set(actor, { actor, from, payload, request: id, byCreator: createdBy(spec, from), ends });
  }
  state.received.set(id, { answer: {}, arrived });
}

/** A host's rules for players' seats that are reserved, and not yet taken. */
export class Holds {
  readonly #host: Host;
  /** Those that have ended, of which the game is being told. */
  readonly #lapsed = new Set<Hold>();

  constructor(host: Host) {
    this.#host = host;
  }

  /** The one that a join comes on. */
  find(actor: string, spectator: boolean): Hold | undefined {
    const hold = this.#host.state.holds.get(actor);
    return !hold || this.#lapsed.has(hold) || (hold.from && spectator) ? undefined : hold;
  }

  /** How many seats are reserved for others who are yet to ask. */
  awaited(besides: string): number {
    return [...this.#host.state.holds.values()].filter((hold) => hold.actor !== besides && !this.#lapsed.has(hold))
      .length;
  }

  /** Says why the places cannot all be reserved, if they cannot. */
  refuse(from: Sender, places: Request["places"]): Answer | undefined {
    const { spec, state, seats } = this.#host;
    const invited = createdBy(spec, from);
    let needed = 0;
    for (const { actor, payload } of places) {
      const seat = seats.find(actor);
      if (seat && (seat.spectator || payload.length > 0)) {
        return failed("refused", `"${actor}" has a seat in room ${spec.id} already`);
      }
      if (seat) continue;
      if (state.locked) return failed("room_locked", `room ${spec.id} is locked`);
      if (spec.reservedOnly && !invited)
        return failed("forbidden", `only its creator may reserve seats in room ${spec.id}`);
      if (guest.test(actor) && !spec.type.guests && !invited)
        return failed("forbidden", `room ${spec.id} takes no guests`);
      if (!state.holds.has(actor)) needed++;
    }
    const free = Math.max(seats.free(false), 0);
    return needed > free
      ? failed("room_full", `room ${spec.id} has ${free} free seats, and ${needed} are needed`)
      : undefined;
  }

  noteArrival(hold: Hold): void {
    const { received } = this.#host.state;
    const receipt = received.get(hold.request);
    if (receipt) received.set(hold.request, { ...receipt, arrived: [...receipt.arrived, hold.actor] });
    this.drop(hold);
  }

  /** It does nothing to one that has been replaced. */
  drop(hold: Hold | undefined): void {
    const host = this.#host;
    if (!hold || host.state.holds.get(hold.actor) !== hold) return;
    host.state.holds.delete(hold.actor);
    host.storeSoon();
  }

  /** Tells the game that a seat was never taken. */
  lapse(hold: Hold): void {
    this.#lapsed.add(hold);
    this.#host.queue.add({
      events: [{ type: "noShow", reservation: hold }],
      settle: () => {
        this.#lapsed.delete(hold);
        this.drop(hold);
      },
    });
  }

  /** Those that may run out. A join that is under way is left to finish. */
  #running(): Hold[] {
    const { state, seats } = this.#host;
    return [...state.holds.values()].filter((hold) => !this.#lapsed.has(hold) && hold !== seats.applicant?.hold);
  }

  deadline(): number {
    return Math.min(...this.#running().map(({ ends }) => ends));
  }

  expire(): void {
    for (const hold of this.#running()) if (hold.ends <= this.#host.state.time) this.lapse(hold);
  }
}
