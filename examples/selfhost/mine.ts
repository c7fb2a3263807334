// One room of the game: each player digs, and gets a piece of gold for each tick in which it did.

import type { Offer, Redeemed, RoomFrame, Turn } from "./binding.ts";

export const version = 1;

/** One player's direct connection. */
export interface Peer {
  requestId: string;
  ticket: string;
  /** Set once the ticket is redeemed. */
  actor?: string;
  digging: boolean;
  send(message: object): void;
  disconnect(reason: string): void;
}

export class Mine {
  readonly grant: number;
  readonly #send: (frame: RoomFrame) => void;
  readonly #properties: Record<string, string>;
  readonly #gold: Map<string, number>;
  readonly #peers = new Set<Peer>();
  /** Actors whose drop has been reported, and who have not come back. */
  readonly #dropped = new Set<string>();
  #tick: number;
  #timeUs: number;
  #released = false;

  constructor(grant: number, { start }: Offer, send: (frame: RoomFrame) => void) {
    const blob = start.state?.blob;
    this.grant = grant;
    this.#send = send;
    this.#properties = start.state?.properties ?? {};
    this.#gold = new Map(blob ? JSON.parse(Buffer.from(blob, "base64").toString()) : []);
    this.#tick = start.tick ?? 0;
    this.#timeUs = start.timeUs ?? 0;
  }

  /** Answers the first offer, and each that follows an interruption. */
  accept(offer: Offer, address: string): void {
    const seated = new Set(offer.start.seats?.map((seat) => seat.actor));
    for (const actor of new Set([...this.#gold.keys(), ...this.#dropped])) {
      if (!seated.has(actor)) this.#forget(actor);
    }
    const changes = {
      tick: this.#tick,
      state: { schema: { version }, properties: this.#properties, blob: this.#save() },
    };
    this.#send({ accept: { offer: offer.id, changes, timeUs: this.#timeUs, savesWhenDue: true, address } });

    // Whatever was sent during the interruption is gone.
    for (const actor of this.#dropped) this.#send({ dropped: { actor } });
    for (const peer of this.#peers) {
      if (!peer.actor) this.admit(peer);
    }
    if (this.#released) this.release();
  }

  /** The game moves only on turns, so it stands still while the platform is out of touch. */
  turn({ tick, timeUs = 0, events = [] }: Turn): void {
    if (this.#released) return;
    this.#tick = tick;
    this.#timeUs = timeUs;
    for (const { left } of events) {
      if (left) this.#forget(left.actor);
    }
    for (const peer of this.#peers) {
      if (!peer.actor || !peer.digging) continue;
      const gold = (this.#gold.get(peer.actor) ?? 0) + 1;
      this.#gold.set(peer.actor, gold);
      peer.digging = false;
      peer.send({ actor: peer.actor, gold });
    }
    // No command changes this game, so an accept need not say which were applied.
    const outcomes = events.filter((e) => e.command).map((e) => ({ event: e.id, rejection: "dig over UDP" }));
    this.#send({ changes: { tick, handled: events.at(-1)?.id, outcomes } });
  }

  snapshot(): void {
    if (!this.#released) this.#send({ changes: { blob: this.#save() } });
  }

  release(): void {
    this.#released = true;
    this.#send({ release: { tick: this.#tick, blob: this.#save() } });
  }

  admit(peer: Peer): void {
    this.#peers.add(peer);
    this.#send({ redeem: { ticket: peer.ticket, requestId: peer.requestId } });
  }

  redeemed({ requestId, actor, refusal }: Redeemed): void {
    const peer = [...this.#peers].find((p) => p.requestId === requestId);
    if (!actor) {
      peer?.disconnect(refusal ?? "the ticket was refused");
      return;
    }
    this.#disconnect((p) => p.actor === actor && p !== peer, "the actor has connected again");
    this.#dropped.delete(actor);
    if (!peer) {
      this.#drop(actor); // It gave up waiting, and needs a new ticket.
      return;
    }
    peer.actor = actor;
    this.#gold.set(actor, this.#gold.get(actor) ?? 0);
  }

  /** Takes out a peer whose connection has ended. */
  remove(peer: Peer, silent: boolean): void {
    this.#peers.delete(peer);
    if (silent && peer.actor) this.#drop(peer.actor);
  }

  close(reason: string): void {
    this.#disconnect(() => true, reason);
  }

  #drop(actor: string): void {
    this.#dropped.add(actor);
    this.#send({ dropped: { actor } });
  }

  #forget(actor: string): void {
    this.#gold.delete(actor);
    this.#dropped.delete(actor);
    this.#disconnect((peer) => peer.actor === actor, "the seat is gone");
  }

  #disconnect(matches: (peer: Peer) => boolean, reason: string): void {
    for (const peer of this.#peers) {
      if (matches(peer)) peer.disconnect(reason);
    }
  }

  #save(): string {
    return Buffer.from(JSON.stringify([...this.#gold])).toString("base64");
  }
}
