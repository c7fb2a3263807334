import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { test } from "node:test";
import { verifyCall } from "../src/backend/index.ts";

const key = Buffer.alloc(32, 7);
const secret = `whsec_${key.toString("base64")}`;

function signed(message: object) {
  const [body, seconds] = [JSON.stringify(message), String(Math.round(Date.now() / 1000))];
  const signature = `v1,${createHmac("sha256", key).update(`r/r1.${seconds}.${body}`).digest("base64")}`;
  return { body, headers: { "webhook-id": "r/r1", "webhook-timestamp": seconds, "webhook-signature": signature } };
}

test("a call is returned only if it is signed, and is a call", async () => {
  const call = { id: "r/r1", roomId: "r", roomType: "duel", name: "payout", body: { coins: 3 } };
  assert.deepEqual(await verifyCall(secret, signed(call)), call);
  assert.equal((await verifyCall(secret, signed({ ...call, body: null }))).body, null);
  const changed = { ...signed(call), body: JSON.stringify({ ...call, body: { coins: 300 } }) };
  await assert.rejects(verifyCall(secret, changed), { code: "forbidden" });
  await assert.rejects(verifyCall(secret, signed({ id: "r/1", emitted: {} })), { code: "invalid" });
});
