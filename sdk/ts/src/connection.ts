import { beatMs, type Core } from "./core.ts";
import { Assembly } from "./parts.ts";
import { type Codec, errorOf, type Transport } from "./wire.ts";

/** How many beats with no frame make a connection dead. They are counted, so that a suspended page blames no router. */
const silentBeats = 5;
/** With more bytes than this unsent, frames wait in the core, which drops the oldest inputs. */
const backlogBytes = 64 << 10;
/** A WebSocket has no event for when its backlog has drained. */
const drainPollMs = 10;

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
  readonly #closed = new AbortController();
  readonly #parts = new Assembly();
  #drain: ReturnType<typeof setTimeout> | undefined;
  #beatsSinceFrame = 0;
  #helloSent = false;

  constructor(router: string, token: string, transport: Transport, core: Core, changed: () => void) {
    this.lost = new Promise((_, reject) => {
      this.#reject = reject;
    });
    this.#core = core;
    this.#changed = changed;
    this.#codec = transport.open();
    this.#socket = new WebSocket(`${router.replace(/^http/, "ws")}/v1/play`, transport.subprotocol);
    this.#socket.binaryType = "arraybuffer";
    this.#socket.onopen = () => {
      this.#socket.send(this.#codec.encode(core.connect(token)));
      this.#helloSent = true;
      this.flush();
    };
    this.#socket.onmessage = ({ data }) => this.#receive(data);
    this.#socket.onclose = this.#socket.onerror = () => {
      // A browser keeps the cause from the page.
      const unopened = "the router is down, or its --origins does not allow this page";
      this.close(new Error(this.#helloSent ? "the connection was lost" : unopened));
    };
    this.#beats = setInterval(() => this.#beat(), beatMs);
    if (typeof document !== "undefined") this.#followPage();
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
    clearInterval(this.#beats);
    clearTimeout(this.#drain);
    this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = this.#socket.onerror = null;
    this.#socket.close();
  }

  #receive(data: string | ArrayBuffer): void {
    this.#beatsSinceFrame = 0;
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

  #beat(): void {
    if (++this.#beatsSinceFrame >= silentBeats) {
      this.close(new Error(`the router sent nothing for ${(silentBeats * beatMs) / 1000} s`));
      return;
    }
    this.#core.beat(Date.now());
    this.#changed();
  }
}
