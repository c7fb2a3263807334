// A slow network, for the demonstration. A real page needs none of this.

/** The share of the latency by which each frame's delay varies, either way. */
const jitter = 0.15;

export const link = { bytesReceived: 0 };

/** Returns a function that runs tasks after half of a round trip, in the order given, as TCP would. */
function delayLine(roundTripMs: () => number): (task: () => void) => void {
  const waiting: { due: number; task: () => void }[] = [];
  const drain = () => {
    while (waiting[0] && waiting[0].due <= performance.now()) waiting.shift()?.task();
  };
  return (task) => {
    const delay = (roundTripMs() / 2) * (1 + jitter * (2 * Math.random() - 1));
    waiting.push({ due: performance.now() + delay, task });
    setTimeout(drain, delay + 1);
    drain();
  };
}

/** Delays the frames of every session that connects from now on. */
export function slowDownLink(roundTripMs: () => number): void {
  globalThis.WebSocket = class extends WebSocket {
    readonly #up = delayLine(roundTripMs);

    constructor(url: string | URL, protocols?: string | string[]) {
      super(url, protocols);
      const down = delayLine(roundTripMs);
      // These listeners come first, and keep each event from the client's own handlers until it is due.
      this.addEventListener("message", (event) => {
        event.stopImmediatePropagation();
        link.bytesReceived += event.data.byteLength ?? event.data.length;
        down(() => this.onmessage?.(event));
      });
      this.addEventListener("close", (event) => {
        event.stopImmediatePropagation();
        down(() => this.onclose?.(event));
      });
    }

    override send(data: Parameters<WebSocket["send"]>[0]): void {
      this.#up(() => this.readyState === WebSocket.OPEN && super.send(data));
    }
  };
}
