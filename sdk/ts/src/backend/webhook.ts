// The Standard Webhooks scheme, with its symmetric signatures.
import { RoomdError } from "../errors.ts";
import { type BackendEvent, eventOf, maxEventBytes } from "./event.ts";

/** How far a delivery's time may be from this machine's, so that an overheard one cannot be sent again later. */
const toleranceMs = 5 * 60_000;

type Bytes = string | Uint8Array;

/**
 * A Request of the fetch API, a request of `node:http` whose body has not been read, or headers with the body's own
 * bytes. A body that was parsed and written again has lost its signature.
 */
export type WebhookRequest = { readonly headers: Pick<Headers, "get"> | NodeHeaders } & (
  | { readonly body: Bytes | ReadableStream<Uint8Array> | null }
  | AsyncIterable<Bytes>
);

type NodeHeaders = Readonly<Record<string, string | string[] | undefined>>;

/**
 * Returns a delivery's event, if it was signed with the secret within five minutes of now. Otherwise it fails with
 * `forbidden`, or with `invalid` if the secret or the body cannot be used. It reads at most 2 MiB.
 */
export async function verifyWebhook(secret: string, request: WebhookRequest): Promise<BackendEvent> {
  return eventOf(await verifiedBody(secret, request));
}

/** The text of a request that roomd has signed. */
export async function verifiedBody(secret: string, request: WebhookRequest): Promise<string> {
  const key = await keyOf(secret);
  const [id, seconds] = [header(request, "webhook-id"), header(request, "webhook-timestamp")];
  const signatures = header(request, "webhook-signature").split(" ");
  if (!(Math.abs(Date.now() - Number(seconds) * 1000) <= toleranceMs)) {
    throw new RoomdError("forbidden", "the webhook's timestamp is more than five minutes from this machine's clock");
  }
  const body = await bodyOf(request);
  const signed = await new Blob([`${id}.${seconds}.`, body]).arrayBuffer();
  const expected = new Uint8Array(await crypto.subtle.sign("HMAC", key, signed));
  // While a secret is being rotated there are several.
  if (signatures.some((each) => each.startsWith("v1,") && sameInConstantTime(expected, fromBase64(each.slice(3))))) {
    return body.text();
  }
  throw new RoomdError("forbidden", "the webhook was not signed with this secret, or its body was changed");
}

function keyOf(secret: string): Promise<CryptoKey> {
  const bytes = fromBase64(typeof secret === "string" ? secret.trim().replace(/^whsec_/, "") : "");
  if (bytes.length < 24) {
    throw new RoomdError("invalid", 'the secret must be the one that roomd printed, from "whsec_" on');
  }
  return crypto.subtle.importKey("raw", bytes, { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
}

function header({ headers }: WebhookRequest, name: string): string {
  const value = typeof headers.get === "function" ? headers.get(name) : (headers as NodeHeaders)[name];
  if (typeof value === "string" && value !== "") return value;
  throw new RoomdError("forbidden", `the request has no ${name} header`);
}

async function bodyOf(request: WebhookRequest): Promise<Blob> {
  const body = ("body" in request ? request.body : undefined) ?? request;
  const chunks = typeof body === "string" || body instanceof Uint8Array ? [body] : body;
  if (!(Symbol.asyncIterator in Object(chunks)) && chunks === body) {
    throw new RoomdError("invalid", "the webhook's body is missing or was parsed: give the bytes that arrived");
  }
  const parts: Blob[] = [];
  let size = 0;
  for await (const chunk of chunks as AsyncIterable<BlobPart>) {
    const part = new Blob([chunk]);
    size += part.size;
    if (size > maxEventBytes) throw new RoomdError("invalid", `the webhook's body is over ${maxEventBytes} bytes`);
    parts.push(part);
  }
  return new Blob(parts);
}

/** It is empty if the text is not base64. */
function fromBase64(text: string): Uint8Array<ArrayBuffer> {
  try {
    return Uint8Array.from(atob(text), (byte) => byte.charCodeAt(0));
  } catch {
    return new Uint8Array();
  }
}

function sameInConstantTime(a: Uint8Array, b: Uint8Array): boolean {
  return a.length === b.length && a.reduce((differs, byte, i) => differs | (byte ^ (b[i] ?? 0)), 0) === 0;
}
