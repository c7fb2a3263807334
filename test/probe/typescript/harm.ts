// The ways in which the probe can fail. typescript.go names them for Go.

export const panicText = "the probe was told to panic";

const hoard: unknown[] = [];
const mebibyte = 1 << 20;

function panic(): never {
  throw new Error(panicText);
}

function hang(): never {
  for (;;);
}

const harms: Record<string, () => unknown> = {
  panic,
  hang,
  block: () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0),
  exit: () => process.exit(3),
  rejection: () => Promise.reject(new Error(panicText)),
  "late-panic": () => setTimeout(panic),
  "repeated-panic": () => setInterval(panic, 10),
  "late-hang": () => setTimeout(hang),
  async "promise-loop"() {
    for (;;) await null;
  },
  heap() {
    for (;;) hoard.push(new Array(mebibyte / 8).fill(0.5));
  },
  buffers() {
    for (;;) hoard.push(Buffer.alloc(mebibyte, 1));
  },
  // This one returns, so the next room to run is in a process that is over its limit.
  wasm() {
    const memory = new WebAssembly.Memory({ initial: 200 * 16 });
    hoard.push(new Uint8Array(memory.buffer).fill(1));
  },
  leak: () => hoard.push(Buffer.alloc(8 * mebibyte, 1)),
};

export function harm(how: string): void {
  harms[how]?.();
}
