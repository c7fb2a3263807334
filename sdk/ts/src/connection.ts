import { beatMs, type Core } from "./core.ts";
import { firstOther, Overtaken } from "./overtake.ts";
import { Assembly } from "./parts.ts";
import { lookMs } from "./vigil.ts";
import { type Codec, errorOf, type Transport } from "./wire.ts";

/** How many beats with no frame make a connection dead. They are counted, so that a suspended page blames no router. */
const silentBeats = 5;
/** With more bytes than this unsent, frames wait in the core, which drops the oldest inputs. */
const backlogBytes = 64 << 10;
/** A WebSocket has no event for when its backlog has drained. */
const drainPollMs = 10;

/** Where a connection goes. */
export interface Route {
  router: string;
  /** All that the client knows. */
  routers: readonly string[];
  transport: Transport;
  /** A socket to the router that is open already. */
  socket?: WebSocket;
}

/** Carries a session's frames over one WebSocket. */
export class Connection {
  /** Rejects with why the connection ended. */
  readonly lost: Promise<never>;
  #reject: (cause: unknown) => void = () => {};
  readonly #socket: WebSocket;
  readonly #codec: Codec;
  readonly #core: Core;
  readonly #changed: () => void;
  readonly #beats: ReturnType<typeof setInterval>;
  readonly #looks: ReturnType<typeof setInterval>;
  readonly #closed = new AbortController();
  readonly #parts = new Assembly();
  #drain: ReturnType<typeof setTimeout> | undefined;
  /** The latest search for another router, which any frame ends. */
  #search: AbortController | undefined;
  #beatsSinceFrame = 0;
  #helloSent = false;

  constructor(route: Route, token: string, core: Core, changed: () => void) {
    this.lost = new Promise((_, reject) => {
      this.#reject = reject;
    });
    this.#core = core;
    this.#changed = changed;
    this.#codec = route.transport.open();
    this.#socket = route.socket ?? dial(route.router, route.transport);
    this.#socket.binaryType = "arraybuffer";
    const greet = () => {
      this.#endSearch();
      core.vigil.ask();
      this.#socket.send(this.#codec.encode(core.connect(token)));
      this.#helloSent = true;
      this.flush();
    };
    this.#socket.onopen = greet;
    this.#socket.onmessage = ({ data }) => this.#receive(data);
    this.#socket.onclose = this.#socket.onerror = () => {
      // A browser keeps the cause from the page.
      const unopened = "the router is down, or its --origins does not allow this page";
      this.close(new Error(this.#helloSent ? "the connection was lost" : unopened));
    };
    this.#beats = setInterval(() => this.#beat(), beatMs);
    this.#looks = setInterval(() => (core.look() ? this.#overtake(route) : this.flush()), lookMs);
    if (typeof document !== "undefined") this.#followPage();
    if (route.socket) greet();
    else core.vigil.ask();
  }

  /** Whether the socket has been open. */
  get opened(): boolean {
    return this.#helloSent;
  }

  /** Sends what the core has ready. */
  flush(): void {
    clearTimeout(this.#drain);
    while (this.#helloSent && this.#socket.readyState === WebSocket.OPEN) {
      if (this.#socket.bufferedAmount > backlogBytes) {
        this.#drain = setTimeout(() => this.flush(), drainPollMs);
        return;
      }
      const frame = this.#core.next(Date.now());
      if (!frame) return;
      this.#socket.send(this.#codec.encode(frame));
    }
  }

  close(cause: unknown): void {
    this.#closeSocket();
    this.#closed.abort();
    this.#reject(cause);
  }

  /**
   * Chromium keeps a page that was left, for the Back button, and answers pings on its socket: the seat would never
   * go into grace. The socket is closed only at "freeze", so that the page's own "pagehide" listeners can still send.
   */
  #followPage(): void {
    const options = { signal: this.#closed.signal };
    const left = () => {
      document.addEventListener("freeze", () => this.#closeSocket(), options);
      addEventListener("pageshow", () => this.close(new Error("the page was left")), options);
    };
    addEventListener("pagehide", left, options);
  }

  #closeSocket(): void {
    this.#endSearch();
    clearInterval(this.#beats);
    clearInterval(this.#looks);
    clearTimeout(this.#drain);
    this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = this.#socket.onerror = null;
    this.#socket.close();
  }

  #receive(data: string | ArrayBuffer): void {
    this.#beatsSinceFrame = 0;
    this.#endSearch();
    try {
      const frame = this.#codec.decode(data);
      if (frame.error) throw errorOf(frame.error);
      this.#core.receive(frame, Date.now());
      const whole = frame.part && this.#parts.add(frame.part);
      if (whole) {
        // Acknowledge the last part before the page is busy with a large view.
        this.flush();
        this.#core.receive(this.#codec.decode(whole), Date.now());
      }
    } catch (cause) {
      this.close(cause);
      return;
    }
    this.#changed();
  }

  #overtake({ router, routers, transport }: Route): void {
    // A browser opens one socket at a time to an address.
    if (this.#search || (routers.length === 1 && !this.#helloSent)) return;
    const search = new AbortController();
    this.#search = search;
    firstOther(routers, router, search.signal, (other, signal) => openSpare(other, transport, signal)).then(
      (overtaken) => (search.signal.aborted ? overtaken.socket?.close() : this.close(overtaken)),
      () => this.#search === search && this.#endSearch(),
    );
  }

  #endSearch(): void {
    this.#search?.abort();
    this.#search = undefined;
  }

  #beat(): void {
    if (++this.#beatsSinceFrame >= silentBeats) {
      this.close(new Error(`the router sent nothing for ${(silentBeats * beatMs) / 1000} s`));
      return;
    }
    this.#core.beat(Date.now());
    this.#changed();
  }
}

function dial(router: string, { subprotocol }: Transport): WebSocket {
  return new WebSocket(`${router.replace(/^http/, "ws")}/v1/play`, subprotocol);
}

function openSpare(router: string, transport: Transport, signal: AbortSignal): Promise<Overtaken> {
  return new Promise((resolve, reject) => {
    const socket = dial(router, transport);
    const settle = () => {
      signal.removeEventListener("abort", fail);
      socket.onopen = socket.onclose = socket.onerror = null;
    };
    const fail = () => {
      settle();
      socket.close();
      reject(new Error("no socket opened"));
    };
    signal.addEventListener("abort", fail);
    socket.onclose = socket.onerror = fail;
    socket.onopen = () => {
      settle();
      resolve(new Overtaken(router, socket));
    };
  });
}
