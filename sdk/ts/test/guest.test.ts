// A guest's identity, against a fetch that stands for /v1/guests.

import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { Client, type GuestStorage } from "../src/index.ts";
import { claimsOf } from "../src/tokens.ts";
import { addrs } from "./socket.ts";

const jwt = (claims: object) => `e30.${Buffer.from(JSON.stringify(claims)).toString("base64url")}.x`;
const refusal = (status: number, code: string, retryable = false) =>
  Response.json({ error: { code, message: code, retryable } }, { status });

/** Each of `faults` answers one call in the router's place. */
function router(t: TestContext) {
  const state = { guests: 0, urls: [] as string[], faults: [] as (() => Response)[] };
  t.mock.method(globalThis, "fetch", async (url: string, { body }: { body: string }) => {
    const iat = state.urls.push(url);
    const { credential } = JSON.parse(body);
    const actor = credential ? claimsOf(credential).sub : `guest-${++state.guests}`;
    const token = jwt({ sub: actor, iat, exp: iat + 3600 });
    return state.faults.shift()?.() ?? Response.json({ actor, token, credential: jwt({ sub: actor, iat }) });
  });
  return state;
}

function memory() {
  const items = new Map<string, string>();
  return { items, getItem: (key: string) => items.get(key), setItem: items.set.bind(items) };
}

function inPage(t: TestContext, window: object) {
  Object.assign(globalThis, { window });
  t.after(() => Reflect.deleteProperty(globalThis, "window"));
}

const visit = (storage?: GuestStorage, routers = addrs) => Client.guest(routers, { storage }).actor();

test("a page's guest is of its own origin, and is kept in localStorage", async (t) => {
  const { urls } = router(t);
  assert.throws(() => Client.guest(), { code: "invalid", message: /address/ });
  inPage(t, { location: { origin: addrs[0] }, localStorage: memory() });
  assert.deepEqual([await Client.guest().actor(), await Client.guest().actor()], ["guest-1", "guest-1"]);
  assert.equal(urls[0], `${addrs[0]}/v1/guests`);
});

test("a guest outlasts a change of routers, and no other cluster gets it", async (t) => {
  router(t);
  const storage = memory();
  await visit(storage);
  assert.equal(await visit(storage, addrs.slice(1)), "guest-1");
  assert.equal(await visit(storage, ["http://127.0.0.1:3"]), "guest-2");
});

test("an outage, a limit or a proxy's refusal never costs the identity", async (t) => {
  const { faults, urls } = router(t);
  const storage = memory();
  await visit(storage);
  faults.push(
    () => assert.fail("no network"),
    () => refusal(429, "limit", true),
    () => new Response("log in to the network", { status: 401 }),
  );
  assert.equal(await visit(storage), "guest-1");
  assert.ok(urls.includes(`${addrs[1]}/v1/guests`));
  faults.push(() => refusal(403, "forbidden"));
  await assert.rejects(visit(storage), { code: "forbidden" });
  assert.equal(await visit(storage), "guest-1");
});

test("a refused or mangled credential makes way for a new guest, who is kept", async (t) => {
  const { faults } = router(t);
  const storage = memory();
  const seen = new Set([await visit(storage)]);
  for (const spoil of [
    () => faults.push(() => refusal(401, "bad_token")),
    () => faults.push(() => refusal(401, "token_expired")),
    () => storage.items.forEach((_, key) => void storage.setItem(key, "{ not a credential")),
  ]) {
    spoil();
    const actor = await visit(storage);
    assert.ok(!seen.has(actor));
    assert.equal(await visit(storage), actor);
    seen.add(actor);
  }
});

test("with storage and locks blocked, a client is one guest, whose token is renewed in time", async (t) => {
  const { urls } = router(t);
  inPage(t, {
    get localStorage() {
      throw new DOMException("blocked", "SecurityError");
    },
    navigator: { locks: { request: () => Promise.reject(new DOMException("blocked", "SecurityError")) } },
  });
  const client = Client.guest(addrs);
  await client.actor();
  const late = performance.now() + 3590_000;
  t.mock.method(performance, "now", () => late);
  assert.deepEqual([await client.actor(), urls.length], ["guest-1", 2]);
});

test("two tabs that have no locks and sign up at once settle on one guest", async (t) => {
  const state = router(t);
  const storage = memory();
  const second = Promise.withResolvers<void>();
  // The second tab has found nothing stored, and its answer comes once the first has signed up.
  state.faults.push(() => {
    const answer = { actor: "guest-late", token: jwt({ sub: "guest-late" }), credential: jwt({ sub: "guest-late" }) };
    return { ok: true, json: () => second.promise.then(() => answer) } as Response;
  });
  const slow = visit(storage);
  const first = await visit(storage);
  second.resolve();
  assert.deepEqual([await slow, await visit(storage)], [first, first]);
});
