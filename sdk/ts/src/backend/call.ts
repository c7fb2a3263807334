import { RoomdError } from "../errors.ts";
import type { Value } from "../value.ts";
import { verifiedBody, type WebhookRequest } from "./webhook.ts";

/** A room's call to a named backend. */
export interface BackendCall<Body = Value> {
  /** The same in each try of one call. Act once for each id, and give a repeat the same answer. */
  readonly id: string;
  readonly roomId: string;
  readonly roomType: string;
  /** What the game named the call. */
  readonly name: string;
  /** What the game sent, or null. Nothing checks it against `Body`. */
  readonly body: Body;
}

/**
 * Returns a room's call, checked as `verifyWebhook` checks an event. Answer with a 2xx status and JSON, or refuse with
 * a 4xx status and `{"error": "why"}`. After 408, 429 or a 5xx status, the call comes again.
 */
export async function verifyCall<Body = Value>(secret: string, request: WebhookRequest): Promise<BackendCall<Body>> {
  const { id, roomId, roomType, name, body } = JSON.parse(await verifiedBody(secret, request));
  if (body === undefined) throw new RoomdError("invalid", "the request is an event, not a call: use verifyWebhook");
  return { id, roomId, roomType, name, body };
}
