import { Caller, type CallOptions, randomId } from "./caller.ts";
import { RoomdError } from "./errors.ts";
import { Guest, type GuestStorage, page } from "./guest.ts";
import { json } from "./json.ts";
import { Retrier } from "./retry.ts";
import type { Room } from "./room.ts";
import { actorRooms, type CreateOptions, createRoom, getRoom, type ListOptions, listRooms } from "./rooms.ts";
import { LiveSession, type Session } from "./session.ts";
import type { Properties } from "./terms.ts";
import { claimsOf } from "./tokens.ts";
import { checkProperties, checkText, encode, limits } from "./value.ts";
import type * as wire from "./wire.ts";

export interface ClientOptions {
  /** The HTTP address of each router, or of one balancer, such as "https://example.com" or "https://example.com/game". */
  addrs: readonly string[];
  /** A token that is never renewed. Give it or `tokenSource`. */
  token?: string;
  /**
   * Supplies tokens. It is asked at the first call, when its token has been held for nearly the time from its `iat`
   * to its `exp`, and when a router refuses that token as expired. The device's date plays no part. What it throws is
   * retried, unless it is a RoomdError that is not retryable.
   */
  tokenSource?: (signal: AbortSignal) => string | Promise<string>;
  /** The encoding of sessions. The default is JSON. */
  transport?: wire.Transport;
}

export interface GuestOptions {
  /**
   * Keeps the guest's credential between visits. The default is `localStorage`, and `sessionStorage` makes each tab a
   * guest of its own. In Node without one, or where storage is blocked, the guest lasts as long as the client.
   */
  storage?: GuestStorage;
  /** The encoding of sessions. The default is JSON. */
  transport?: wire.Transport;
}

export interface JoinOptions extends CallOptions {
  /** Asks for a seat that only watches. */
  spectator?: boolean;
  /** Goes to the game, for its decision to admit the actor. */
  payload?: unknown;
  /** Is called with how much of a large view has arrived, from 0 to 1, at the join and at each resume. */
  onProgress?: (done: number) => void;
}

/** The rooms that `joinOrCreate` accepts. */
export interface RoomFilter {
  type: string;
  /** Must all be among the room's own. A new room gets them. */
  properties?: Properties;
  /** Goes to the game of a new room. The token needs the `create` grant. */
  params?: unknown;
}

/**
 * Calls a cluster under one identity. It connects at the first call, and retries through every router.
 *
 * With `import type game from "./game.ts"`, a `Client<typeof game>` has the compiler check its sessions' commands,
 * answers, inputs and entities against that game. Nothing checks them as the program runs.
 */
export class Client<Game = unknown> {
  readonly #caller: Caller;
  readonly #transport: wire.Transport;
  readonly #sessions = new Set<LiveSession>();
  /** Begins the id of each session, so that a room can tell which of two joins is the later. */
  readonly #id = randomId();
  #joins = 0;

  constructor({ addrs, token, tokenSource, transport = json }: ClientOptions) {
    this.#caller = new Caller(addrs, token, tokenSource);
    this.#transport = transport;
  }

  /**
   * Makes a client for a player with no account. The routers need `--guests`, and are by default the page's own origin.
   * It signs in at its first call, and renews its token as needed. It is the guest of the last visit, or a new one if
   * none is stored or a router refuses its credential.
   */
  static guest<Game = unknown>(addrs?: string | readonly string[], options: GuestOptions = {}): Client<Game> {
    const given = addrs ?? page()?.location?.origin;
    if (given === undefined) throw new RoomdError("invalid", "outside a page, a guest needs a router's address");
    const client: Client<Game> = new Client({
      addrs: typeof given === "string" ? [given] : given,
      transport: options.transport,
      tokenSource: (signal) => guest.token(signal),
    });
    const guest = new Guest(client.#caller.cluster, options.storage);
    return client;
  }

  /** Returns the actor that the client's token names. A guest learns its own this way, before it joins a room. */
  async actor(options: CallOptions = {}): Promise<string> {
    const { sub } = await this.#caller.bounded(options, (signal) =>
      new Retrier(this.#caller.cluster).run(signal, async (_, token) => claimsOf(token)),
    );
    if (typeof sub !== "string") throw new RoomdError("bad_token", "the token names no actor");
    return sub;
  }

  /** Makes a room and returns once it runs. A player's token needs the `create` grant. */
  async create(type: string, options: CreateOptions = {}): Promise<Room> {
    return createRoom(this.#caller, type, options);
  }

  /** Describes a room that is open or recently closed. */
  async get(id: string, options: CallOptions = {}): Promise<Room> {
    return getRoom(this.#caller, id, options);
  }

  /** Yields rooms by id, fetching pages as it goes. Players get only listed, open rooms. */
  list(options: ListOptions = {}): AsyncGenerator<Room, void> {
    return listRooms(this.#caller, options);
  }

  /** Finds the open rooms where the token's actor has a seat, connected or in grace. */
  async actorRooms(options: CallOptions = {}): Promise<Room[]> {
    return actorRooms(this.#caller, "", options);
  }

  /**
   * Takes a seat in the room with this id, and returns once the session has its first view. If the actor has a seat
   * there already, as after a page reload, the new session takes it over. Of one client's joins, the later call wins.
   */
  async join(roomId: string, options: JoinOptions = {}): Promise<Session<Game>> {
    return this.#join({ roomId: checkText("the room's id", roomId) }, options);
  }

  /** Is `join` for the open room with this key. */
  async joinKey(key: string, options: JoinOptions = {}): Promise<Session<Game>> {
    return this.#join({ key: checkText("the key", key) }, options);
  }

  /** Is `join` for any fitting room. If there is none it creates one, for which the token must be granted the type. */
  async joinOrCreate({ type, properties = {}, params }: RoomFilter, options: JoinOptions = {}): Promise<Session<Game>> {
    checkText("the room type", type);
    checkProperties(properties);
    const { body } = encode("the room's params", params, limits.params);
    return this.#join({ filter: { type, properties: { ...properties }, params: body } }, options);
  }

  /** Ends the client's calls, and drops its sessions as `Session.close` does. */
  close(): void {
    this.#caller.close();
    for (const session of this.#sessions) session.close();
  }

  async #join(target: wire.Target, options: JoinOptions): Promise<Session<Game>> {
    const payload = encode("the join's payload", options.payload, limits.params).body;
    const request = { target, session: `${this.#id}#${++this.#joins}`, spectator: options.spectator ?? false, payload };
    const session = new LiveSession(this.#caller.cluster, request);
    const earlier = [...this.#sessions];
    this.#sessions.add(session);
    void session.done.then(() => this.#sessions.delete(session));
    await this.#caller.bounded(options, (signal, renew) => {
      const progress = (done: number) => {
        renew();
        options.onProgress?.(done);
      };
      return session.enter(signal, { transport: this.#transport, earlier, progress });
    });
    return session as Session as Session<Game>;
  }
}
