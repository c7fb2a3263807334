import type { CallOptions } from "./caller.ts";
import { RoomdError } from "./errors.ts";
import { callListener } from "./listener.ts";
import type { LiveSession } from "./live.ts";
import type { Reach } from "./moves.ts";
import type { Party, PartyEvents } from "./party.ts";
import { orGiveUp } from "./retry.ts";
import { newest, type Room } from "./room.ts";
import type { EventOf, FollowOptions, Session } from "./session.ts";
import { LiveTicket, type QueueOptions, type QueueTicket } from "./ticket.ts";
import { checkProperties, checkText } from "./value.ts";
import { limited } from "./wait.ts";

export const partyType = "roomd.party";

/** The entity that a party's room shows. */
interface Fields {
  leader: string;
  members: readonly string[];
  going: Party["going"];
  room: string;
  problem: string;
  attempt: number;
  /** The attempt that the latest move was for. */
  moved: number;
}

/** This member's following of one of the leader's attempts. It is under way until it has an outcome. */
interface Hop {
  attempt: number;
  outcome?: { ticket?: LiveTicket; session?: Session; error?: RoomdError };
}

/** Follows the moves of a party's room, and then those of its queue. */
export class LiveParty implements Party {
  readonly session: LiveSession;
  #fields: Fields = { leader: "", members: [], going: "", room: "", problem: "", attempt: 0, moved: 0 };
  #hop: Hop | undefined;
  #ticket: LiveTicket | undefined;
  #match: Session | undefined;
  /** How many of the leader's calls are under way. */
  #leading = 0;
  readonly #waiters = new Set<() => void>();
  readonly #listeners = new Set<{ type: string; listener: (value: never) => void }>();
  /** Aborts once this member is out of the party. */
  readonly #life = new AbortController();

  constructor(session: LiveSession) {
    this.session = session;
    this.#read();
    session.on("updated", () => this.#read());
    session.on("moved", ({ name, follow }: EventOf<"moved">) => void this.#go(name === "queue", follow));
    session.on("ended", (ended: EventOf<"ended">) => {
      if (this.#ticket) this.#drop(this.#ticket.session);
      this.#life.abort(ended.error);
      this.#emit("ended", ended);
    });
  }

  /** Begins to take back the seats that an earlier session of the actor had in the party's match and queue. */
  resume(seatedIn: readonly Room[], reach: Reach): void {
    const { going, room } = this.#fields;
    const match = newest(
      seatedIn.filter(({ id, createdBy, properties }) => id === room || (createdBy === "room" && properties.queue)),
    );
    if (match) void this.#go(false, (options) => reach(match.id, options), true);
    // A queue hides its roster, so the only way to learn of a seat there is to ask for it.
    if (going === "queue" && room) void this.#go(true, (options) => reach(room, options), true);
  }

  get code() {
    return this.session.code;
  }
  get leader() {
    return this.#fields.leader;
  }
  get members() {
    return this.#fields.members;
  }
  get going() {
    return this.#fields.going;
  }
  get problem() {
    return this.#fields.problem;
  }
  get ticket() {
    const core = this.#ticket?.session.core;
    return core?.ended && !core.moves.latest ? undefined : this.#ticket;
  }
  get match() {
    return this.#match?.error ? undefined : this.#match;
  }

  on(type: string, listener: (value: never) => void): () => void {
    const entry = { type, listener };
    this.#listeners.add(entry);
    return () => void this.#listeners.delete(entry);
  }

  async queue(name: string, { properties = {}, signal }: QueueOptions = {}): Promise<QueueTicket> {
    checkText("the queue's name", name);
    checkProperties(properties);
    return (await this.#lead("queue", { name, properties }, signal)).ticket as QueueTicket;
  }

  async follow(roomId: string, { signal }: CallOptions = {}): Promise<Session> {
    return (await this.#lead("follow", { room: checkText("the room's id", roomId) }, signal)).session as Session;
  }

  cancel({ signal }: CallOptions = {}): Promise<"cancelled" | "matched"> {
    return limited(signal, async (limit) => {
      const current = () => (this.#hop?.attempt === this.#fields.attempt ? this.#hop : undefined);
      // The party may be on its way to the queue.
      await this.#until(limit, () => !this.#leading && (current() ? current()?.outcome : this.going !== "queue"));
      const outcome = current()?.outcome;
      const ticket = this.ticket ?? outcome?.ticket;
      if (ticket) return ticket.cancel({ signal: limit });
      return outcome?.session ? "matched" : "cancelled";
    });
  }

  async promote(actor: string, { signal }: CallOptions = {}): Promise<void> {
    await limited(signal, (limit) => this.#ask(limit, "promote", { actor }));
  }

  async remove(actor: string, { signal }: CallOptions = {}): Promise<void> {
    await limited(signal, (limit) => this.#ask(limit, "remove", { actor }));
  }

  leave(options?: CallOptions): Promise<void> {
    return this.session.leave(options);
  }

  close(): void {
    this.session.close();
  }

  #ask(limit: AbortSignal, name: string, body: object): Promise<unknown> {
    return orGiveUp(limit, this.session.command(name, body).answer());
  }

  /** Makes one attempt of the leader's, and waits for the leader's own arrival. */
  async #lead(name: string, body: object, signal: AbortSignal | undefined): Promise<NonNullable<Hop["outcome"]>> {
    this.#leading++;
    try {
      return await limited(signal, async (limit) => {
        const attempt = Number(await this.#ask(limit, name, body));
        let hop: Hop | undefined;
        const problem = () => {
          if (this.#fields.attempt > attempt) return "the leader has since chosen otherwise";
          return this.#fields.attempt === attempt && !this.going
            ? this.problem || "it was over before this member could follow"
            : "";
        };
        await this.#until(limit, () => {
          if (this.#hop?.attempt === attempt) hop = this.#hop;
          return hop ? hop.outcome : problem();
        });
        if (!hop?.outcome) throw new RoomdError("refused", problem());
        if (hop.outcome.error) throw hop.outcome.error;
        return hop.outcome;
      });
    } finally {
      this.#leading--;
      this.#wake();
    }
  }

  /** Waits until something holds, and throws if the party is over first. */
  async #until(limit: AbortSignal, ready: () => unknown): Promise<void> {
    let check = () => {};
    const met = new Promise<void>((resolve, reject) => {
      check = () => (ready() ? resolve() : this.session.error && reject(this.session.error));
    });
    this.#waiters.add(check);
    check();
    await orGiveUp(limit, met).finally(() => this.#waiters.delete(check));
  }

  #read(): void {
    const fields = this.session.view.entities.get("party")?.fields as Fields | undefined;
    if (!fields || fields === this.#fields) return;
    this.#fields = fields;
    this.#emit("changed", undefined);
  }

  /** Enters a queue or a room. If it is to take a seat back, a refusal only means that the seat has just gone. */
  async #go(toQueue: boolean, enter: (options: FollowOptions) => Promise<Session>, back = false): Promise<void> {
    // After a resume, a move may come before the view that has its attempt.
    const { core } = this.session;
    if (!core.settled) await this.session.until(() => core.settled || core.ended);
    this.#read();
    const hop: Hop = { attempt: this.#fields.moved };
    this.#hop = hop;
    try {
      // With this payload, a queue makes no ticket for one member if the party's has gone.
      const payload = toQueue ? { party: this.session.roomId } : undefined;
      const session = await enter({ signal: this.#life.signal, payload });
      hop.outcome = toQueue ? { ticket: this.#queued(session) } : { session };
      if (!toQueue) this.#matched(session);
    } catch (error) {
      hop.outcome = { error: error as RoomdError };
      if (!back) this.#fail(error as RoomdError);
    }
    this.#wake();
  }

  #queued(session: Session): LiveTicket {
    if (this.#ticket?.session === session) return this.#ticket;
    const ticket = new LiveTicket(session as LiveSession);
    if (this.session.error) {
      this.#drop(session);
      return ticket;
    }
    this.#ticket = ticket;
    void this.#await(ticket);
    this.#emit("queued", ticket);
    this.#emit("changed", undefined);
    return ticket;
  }

  async #await(ticket: LiveTicket): Promise<void> {
    const outcome = await ticket.match({ signal: this.#life.signal }).catch((error: RoomdError) => error);
    if (this.#ticket === ticket) this.#ticket = undefined;
    if (!(outcome instanceof RoomdError)) return this.#matched(outcome);
    this.#fail(outcome);
    this.#emit("changed", undefined);
  }

  #matched(session: Session): void {
    if (this.#match !== session) {
      if (this.session.error) {
        this.#drop(session);
        return;
      }
      this.#match = session;
      this.#emit("match", session);
      void session.done.then(() => this.#match === session && this.#emit("changed", undefined));
    }
    this.#emit("changed", undefined);
  }

  /** Ends a session that was made for a party that this member is out of. Another page may want its seat. */
  #drop(session: Session): void {
    const code = this.session.error?.code;
    if (code === "left" || code === "kicked") session.leave().catch(() => {});
    else session.close();
  }

  #fail(error: RoomdError): void {
    // A queue refuses a member who comes after the cancellation.
    const cancelled = error.code === "cancelled" || (error.code === "refused" && error.message.includes("cancelled: "));
    if (!cancelled && !this.session.error) this.#emit("failed", error);
  }

  #emit<T extends keyof PartyEvents>(type: T, value: PartyEvents[T]): void {
    for (const entry of [...this.#listeners]) {
      if (entry.type === type && this.#listeners.has(entry)) callListener(entry.listener, value as never);
    }
    this.#wake();
  }

  #wake(): void {
    for (const check of this.#waiters) check();
  }
}
