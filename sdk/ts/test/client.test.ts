// The client's own conduct, against a WebSocket and a fetch that the test answers by hand.

import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { Client, RoomdError } from "../src/index.ts";
import type { Response as Frame } from "../src/wire.ts";
import { addrs, connect, open } from "./socket.ts";

async function join(t: TestContext, ...more: Frame[]) {
  const { socket, joining } = await open(connect(t));
  const entered = { roomId: "r", epoch: 1, cause: "joined", actor: "ann", nextCommand: 1 } as const;
  socket.receive({ entered }, { update: { full: true } }, ...more);
  return { socket, session: await joining };
}

test("canSend holds while recovering, and fails from the moment that input would throw", async (t) => {
  for (const stop of ["leave", "close"] as const) {
    const { socket, session } = await join(t);
    socket.receive({ recovering: { detail: "no host" } });
    assert.equal(session.canSend, true);
    session.input("move");
    session[stop]()?.catch(() => {});
    assert.equal(session.canSend, false);
    assert.throws(() => session.input("move"), RoomdError);
  }
});

test("bad options are refused", () => {
  const both = { addrs, token: "t", tokenSource: () => "t" };
  for (const options of [{ addrs }, both, { addrs: [], token: "t" }, { addrs: ["localhost:7480"], token: "t" }]) {
    assert.throws(() => new Client(options), { code: "invalid" });
  }
});

test("a property that is not text is refused before connecting", async (t) => {
  const filter = { type: "tally", properties: JSON.parse('{"level": 3}') };
  await assert.rejects(connect(t).joinOrCreate(filter), { code: "invalid", message: /level/ });
});

test("a listener added after the join gets every event, even if the session is over by then", async (t) => {
  const { session } = await join(t, { message: { name: "m" } }, { ended: { reason: "kicked" } });
  const received: string[] = [];
  session.on("*", ({ type }) => received.push(type));
  session.on("*", () => received.push("stopped"))();
  await new Promise((resolve) => session.on("ended", resolve));
  assert.deepEqual(received, ["joined", "updated", "message", "ended"]);
});

test("a refused input is an event, and a warning", async (t) => {
  const { mock } = t.mock.method(console, "warn", () => {});
  const { session } = await join(t, { inputRefused: { name: "move", cause: "dx is 1.5" } });
  const event = await new Promise((resolve) => session.on("input_refused", resolve));
  assert.deepEqual(event, { type: "input_refused", name: "move", cause: "dx is 1.5" });
  assert.match(mock.calls[0]?.arguments[0], /"move": dx is 1\.5/);
});

test("a listener that closes the session leaves the order of events as it is", async (t) => {
  const { session } = await join(t);
  const received: string[] = [];
  session.on("updated", () => session.close());
  session.on("*", ({ type }) => received.push(type));
  await new Promise((resolve) => session.on("ended", resolve));
  assert.deepEqual(received, ["joined", "updated", "ended"]);
});

test("a command that is durable with no result has lost its answer", async (t) => {
  const { session, socket } = await join(t);
  const answer = session.command("c").answer();
  socket.receive({ durable: { seq: 1 } });
  await assert.rejects(answer, { code: "answer_lost" });
});

test("a command waits for a blocked socket to drain", async (t) => {
  const { session, socket } = await join(t);
  const received = Promise.withResolvers<number>();
  socket.onSend = (frame) => frame.includes("command") && received.resolve(socket.bufferedAmount);
  socket.bufferedAmount = 1 << 20;
  session.command("c");
  socket.bufferedAmount = 0;
  assert.equal(await received.promise, 0);
});

test("a balancer's error page is retried at the next address, under the same request id", async (t) => {
  const answers = [new Response("<h1>Bad gateway</h1>", { status: 502 }), Response.json({ room: { id: "r" } })];
  const { mock } = t.mock.method(globalThis, "fetch", async () => answers.shift() as Response);
  assert.equal((await connect(t).create("tally")).id, "r");
  const [first, second] = mock.calls.map((call) => call.arguments);
  assert.deepEqual([first?.[0], second?.[0]], [`${addrs[0]}/v1/rooms`, `${addrs[1]}/v1/rooms`]);
  assert.equal(first?.[1]?.body, second?.[1]?.body);
});

test("a call that gives up reports a live router's error, not that another is dead", async (t) => {
  const timeout = new AbortController();
  let tries = 0;
  t.mock.method(globalThis, "fetch", async () => {
    if (++tries === 1)
      return Response.json({ error: { code: "no_host", message: "full", retryable: true } }, { status: 503 });
    if (tries === 3) timeout.abort("enough");
    throw new TypeError("fetch failed");
  });
  await assert.rejects(connect(t).create("tally", timeout), { code: "no_host", cause: "enough" });
});

test("a token source is shared by calls, and tried again unless it refuses for good", async (t) => {
  t.mock.method(globalThis, "fetch", async () => Response.json({}));
  let asked = 0;
  const flaky = connect(t, { tokenSource: () => (++asked === 1 ? Promise.reject(new Error("offline")) : "t") });
  await Promise.all([flaky.actorRooms(), flaky.actorRooms()]);
  assert.equal(asked, 2);
  const signedOut = connect(t, { tokenSource: () => Promise.reject(new RoomdError("forbidden", "signed out")) });
  await assert.rejects(signedOut.actorRooms(), { code: "forbidden", message: /signed out/ });
});

for (const [clock, aheadMs] of Object.entries({ right: 0, fast: 2 * 86_400_000, slow: -2 * 86_400_000 })) {
  test(`a token is renewed ahead of its expiry, and kept if that fails, with a ${clock} clock`, async (t) => {
    const iat = 1_800_000_000;
    let elapsedMs = 0;
    t.mock.method(Date, "now", () => iat * 1000 + aheadMs + elapsedMs);
    t.mock.method(performance, "now", () => elapsedMs);
    const { mock } = t.mock.method(globalThis, "fetch", async () => Response.json({}));
    const token = `h.${Buffer.from(JSON.stringify({ iat, exp: iat + 100 })).toString("base64url")}.s`;
    const supply = [token, "", "next"];
    const client = connect(t, { tokenSource: () => supply.shift() ?? "" });
    for (elapsedMs of [0, 69_000, 71_000, 72_000]) await client.actorRooms();
    const used = mock.calls.map((call) => new Headers(call.arguments[1]?.headers).get("Authorization")?.slice(7));
    assert.deepEqual(used, [token, token, token, "next"]);
  });
}

test("a token that does not say how long it lasts is kept until a router refuses it", async (t) => {
  t.mock.method(globalThis, "fetch", async () => Response.json({}));
  const tokenSource = t.mock.fn(() => `h.${Buffer.from('{"exp":100}').toString("base64url")}.s`);
  const client = connect(t, { tokenSource });
  for (let i = 0; i < 3; i++) await client.actorRooms();
  assert.equal(tokenSource.mock.callCount(), 1);
});

test("a join outlasts its 30 s while its view keeps arriving", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout", "setInterval"] });
  const { socket, joining } = await open(connect(t));
  socket.receive({ entered: { roomId: "r", epoch: 1, cause: "joined", actor: "ann", nextCommand: 1 } });
  const view = [...JSON.stringify({ update: { full: true, tick: 7 } })];
  for (const [index, text] of view.entries()) {
    t.mock.timers.tick(3000);
    await new Promise(setImmediate);
    socket.receive({ part: { index, count: view.length, text } });
  }
  assert.equal((await joining).view.tick, 7);
});

test("a page whose timers stand still pings as frames come", async (t) => {
  t.mock.timers.enable({ apis: ["Date", "setInterval"], now: 0 });
  const { socket } = await join(t);
  let pings = 0;
  socket.onSend = (frame) => frame.includes("ping") && pings++;
  for (let ms = 500; ms <= 6000; ms += 500) {
    t.mock.timers.setTime(ms);
    socket.receive({ update: {} });
  }
  assert.equal(pings, 3);
});

test("an earlier session leaves after all if the later join fails", async (t) => {
  const client = connect(t);
  const earlier = await open(client);
  earlier.socket.receive({ entered: { roomId: "r", epoch: 1, cause: "joined", actor: "ann", nextCommand: 1 } });
  earlier.socket.receive({ update: { full: true } });
  const session = await earlier.joining;
  const received: string[] = [];
  earlier.socket.onSend = (frame) => received.push(frame);
  const later = await open(client);
  session.leave().catch(() => {});
  assert.deepEqual(received, []);
  later.socket.receive({ error: { code: "forbidden" } });
  await assert.rejects(later.joining, { code: "forbidden" });
  assert.deepEqual(received, ['{"leave":{}}']);
});
