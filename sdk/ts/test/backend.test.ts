// The backend client's own conduct, against servers on loopback that the test scripts. test/backend runs it on a real cluster.

import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { type TestContext, test } from "node:test";
import { maxEventBytes } from "../src/backend/event.ts";
import { Backend, type BackendOptions, verifyWebhook } from "../src/backend/index.ts";
import { FrameReader } from "../src/sse.ts";

async function router(t: TestContext, serve: (request: IncomingMessage, response: ServerResponse) => unknown) {
  const server = createServer(serve).listen(0, "127.0.0.1");
  t.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

function connect(t: TestContext, addrs: string[], options: Partial<BackendOptions> = { token: "t" }) {
  const backend = new Backend({ addrs, ...options });
  t.after(() => backend.close());
  return backend;
}

const stream = (response: ServerResponse) => response.writeHead(200, { "Content-Type": "text/event-stream" });
const data = (counter: number, more: object = { emitted: { name: "payout", body: "é\u2028" } }) =>
  JSON.stringify({ id: `r/${counter}`, roomId: "r", counter, publishedAt: "2030-01-01T00:00:00Z", ...more });
const frame = (counter: number) => `id: c${counter}\ndata: ${data(counter)}\n\n`;
const refusal = (code: string, retryable = false) => JSON.stringify({ error: { code, message: code, retryable } });

test("frames are the same wherever the stream is cut", () => {
  const bytes = Buffer.from(
    `: hello\n\nid: a\r\n\r\nretry: 5\nid:b\ndata: é\u2028\ndata:  2\n\nid: c\ndata: unfinished\n`,
  );
  for (let at = 0; at <= bytes.length; at++) {
    const reader = new FrameReader(maxEventBytes);
    const frames = [...reader.push(bytes.subarray(0, at)), ...reader.push(bytes.subarray(at))];
    assert.deepEqual(frames, [{ id: "a" }, { id: "b", data: "é\u2028\n 2" }]);
  }
  assert.throws(() => new FrameReader(maxEventBytes).push(Buffer.alloc(3 << 20, "a")), /more than/);
});

test("a cursor is saved only once its event has been handled", async (t) => {
  const unknownKind = `id: c9\ndata: ${data(9, {})}\n\n`;
  const addr = await router(t, (_, out) =>
    stream(out).write(`id: c0\n\nid: c0\n\n${frame(1)}${unknownKind}${frame(2)}`),
  );
  const log: string[] = [];
  const saveCursor = async (cursor: string) => log.push(await new Promise((done) => setImmediate(done, cursor)));
  for await (const event of connect(t, [addr]).events({ saveCursor })) {
    await new Promise(setImmediate);
    log.push(`${event.id} ${event.body}`);
    if (event.cursor === "c2") break;
  }
  assert.deepEqual(log, ["c0", "r/1 é\u2028", "c1", "c9", "r/2 é\u2028"]);

  const failing = connect(t, [addr]).events({ saveCursor: () => Promise.reject(new Error("the disk is full")) });
  await assert.rejects(failing.next(), /the disk is full/);
});

test("a stream goes on from its last whole event after each kind of failure, until one is final", async (t) => {
  const script: ((out: ServerResponse) => unknown)[] = [
    (out) => stream(out).write(`${frame(1)}id: c2\ndata: {"id"`, () => out.socket?.end()),
    (out) => out.writeHead(502).end("<h1>Bad gateway</h1>"),
    (out) => out.writeHead(401).end(refusal("token_expired")),
    (out) => stream(out).end(`${frame(2)}event: error\ndata: ${refusal("unavailable", true)}\n\n`),
    (out) => stream(out).end(`id: c3\n\n`),
    (out) => stream(out).write(`${frame(4)}event: error\ndata: ${refusal("cursor_expired")}\n\n`),
  ];
  const asked: string[] = [];
  const serve = (name: string) =>
    router(t, ({ url, headers }, out) => {
      asked.push(`${name} ${url?.split("?")[1]} ${headers.authorization}`);
      script.shift()?.(out);
    });
  let tokens = 0;
  const backend = connect(t, [await serve("a"), await serve("b")], { tokenSource: () => `t${++tokens}` });
  const [seen, retried] = [[] as string[], [] as string[]];
  const events = backend.events({ fromNow: true, type: "cards", onRetry: ({ code }) => retried.push(code) });
  const read = async () => {
    for await (const { id } of events) seen.push(id);
  };
  await assert.rejects(read, { code: "cursor_expired" });
  assert.deepEqual(seen, ["r/1", "r/2", "r/4"]);
  assert.equal(retried.length, 5);
  assert.deepEqual(asked, [
    "a fromNow=true&type=cards Bearer t1",
    "b type=cards&cursor=c1 Bearer t1",
    "a type=cards&cursor=c1 Bearer t1",
    "b type=cards&cursor=c1 Bearer t2",
    "a type=cards&cursor=c2 Bearer t2",
    "b type=cards&cursor=c3 Bearer t2",
  ]);
});

test("a silent router is left, but a slow loop is not taken for one", async (t) => {
  let connections = 0;
  const silent = await router(t, (_, out) => stream(out).write(frame(1) + frame(2) + frame(3)));
  const other = await router(t, (_, out) => ++connections && stream(out).write(frame(4)));
  const events = connect(t, [silent, other]).events();
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const next = async () => ((await events.next()).value || undefined)?.id;
  assert.equal(await next(), "r/1");
  await new Promise(setImmediate);
  t.mock.timers.tick(60_000);
  assert.deepEqual([await next(), await next(), connections], ["r/2", "r/3", 0]);
  const clock = setInterval(() => t.mock.timers.tick(connections ? 0 : 100), 1);
  t.after(() => clearInterval(clock));
  assert.equal(await next(), "r/4");
});

test("a stream lets go of its connection however it is ended", async (t) => {
  for (const how of ["break", "signal", "close"]) {
    for (const more of ["", frame(2)]) {
      let closed: Promise<unknown> | undefined;
      const addr = await router(t, (_, out) => {
        closed = once(out, "close");
        stream(out).write(frame(1) + more);
      });
      const [backend, stop] = [connect(t, [addr]), new AbortController()];
      const events = backend.events({ signal: stop.signal });
      await events.next();
      await new Promise(setImmediate);
      if (how === "break") await events.return();
      if (how === "signal") stop.abort("enough");
      if (how === "close") backend.close();
      await closed;
      if (how !== "break")
        await assert.rejects(events.next(), how === "close" ? { code: "closed" } : { cause: "enough" });
    }
  }
});

test("an address that serves a page is named as wrong", async (t) => {
  const addr = await router(t, (_, out) => out.end("<html>"));
  await assert.rejects(connect(t, [addr]).events().next(), { code: "wrong_address" });
});

test("a command whose answer is lost on the way is repeated under the same id", async (t) => {
  const ids: string[] = [];
  const addr = await router(t, async (request, out) => {
    ids.push(((await json(request)) as { requestId: string }).requestId);
    if (ids.length === 1) out.destroy();
    else out.end(ids.length === 2 ? '{"answer":7}' : '{"answerLost":true}');
  });
  const backend = connect(t, [addr]);
  assert.equal(await backend.sendCommand("r", "gift"), 7);
  await assert.rejects(backend.sendCommand("r", "gift"), { code: "answer_lost" });
  assert.ok(ids[0] && ids[0] === ids[1] && ids[1] !== ids[2], String(ids));
});

const secret = `whsec_${Buffer.alloc(32, 7).toString("base64")}`;

function delivery(body: string, ageSeconds = 0, key = Buffer.alloc(32, 7)) {
  const seconds = String(Math.round(Date.now() / 1000) - ageSeconds);
  const signature = `v1,${createHmac("sha256", key).update(`r/1.${seconds}.${body}`).digest("base64")}`;
  return { body, headers: { "webhook-id": "r/1", "webhook-timestamp": seconds, "webhook-signature": signature } };
}

test("a webhook is read from each form of request", async (t) => {
  const { body, headers } = delivery(
    data(1, { ending: { reason: "finished" }, restoredAfter: 0, restoredBefore: 2 ** 52 }),
  );
  const rotating = { ...headers, "webhook-signature": `v1a,AAAA v1,! v1,AAAA ${headers["webhook-signature"]}` };
  const addr = await router(t, async (request, out) => out.end((await verifyWebhook(secret, request)).id));
  assert.equal(await (await fetch(addr, { method: "POST", headers, body })).text(), "r/1");
  for (const request of [
    { headers, body },
    { headers: rotating, body: Buffer.from(body) },
    new Request(addr, { method: "POST", headers, body }),
  ]) {
    const { ending, restoredAfter, restoredBefore } = await verifyWebhook(`${secret}\n`, request);
    assert.deepEqual([ending?.reason, restoredAfter, restoredBefore], ["finished", 0, 2 ** 52]);
  }
});

test("a webhook that is wrong in any part is refused", async () => {
  const good = delivery(data(1));
  const changed = (name: string, value?: string) => ({ ...good, headers: { ...good.headers, [name]: value } });
  for (const [request, message] of [
    [{ ...good, body: data(2) }, /not signed/],
    [delivery(data(1), 0, Buffer.alloc(32, 8)), /not signed/],
    [changed("webhook-id", "r/2"), /not signed/],
    [changed("webhook-timestamp", String(Number(good.headers["webhook-timestamp"]) - 1)), /not signed/],
    [changed("webhook-signature", "v1,"), /not signed/],
    [changed("webhook-signature", good.headers["webhook-signature"].replace("v1", "v2")), /not signed/],
    [changed("webhook-signature"), /no webhook-signature/],
    [changed("webhook-timestamp", "now"), /five minutes/],
    [delivery(data(1), 310), /five minutes/],
    [delivery(data(1), -310), /five minutes/],
  ] as const) {
    await assert.rejects(verifyWebhook(secret, request), { code: "forbidden", message });
  }
  const invalid = (message: RegExp) => ({ code: "invalid", message });
  await assert.rejects(verifyWebhook(secret, { ...good, body: JSON.parse(good.body) }), invalid(/parsed/));
  await assert.rejects(verifyWebhook(secret, delivery("a".repeat(3 << 20))), invalid(/over/));
  // A variable that is not set must not become a key that anyone can sign with.
  for (const unset of ["", "whsec_", "undefined", undefined as never]) {
    await assert.rejects(verifyWebhook(unset, delivery(data(1), 0, Buffer.alloc(0))), invalid(/secret/));
  }
});
