// The operator's API as JSON. A field at its zero value is left out, and a duration is in seconds.

export interface Host {
  name: string;
  state: "ready" | "draining" | "degraded" | "unreachable";
  rooms?: string[];
  games?: { name: string }[];
  startedAt?: string;
  pid?: number;
  external?: boolean;
}

export interface Seat {
  actor: string;
  spectator?: boolean;
  inGrace?: boolean;
  graceLeft?: number;
}

export interface Room {
  id: string;
  type: string;
  phase: "starting" | "running" | "recovering" | "closed";
  epoch?: number;
  key?: string;
  listed?: boolean;
  locked?: boolean;
  properties?: Record<string, string>;
  capacity?: number;
  seats?: Seat[];
  createdAt: string;
  detail?: string;
  ending?: { reason: string; detail?: string; result?: unknown };
}

export interface Progress {
  tick?: number | string;
  snapshotAge?: number;
  protection?: "protected" | "unprotected" | "paused";
}

export interface Entity {
  id: string;
  kind: string;
  fields?: Record<string, unknown>;
  audience?: { actors?: string[] };
}

export interface Snapshot {
  type: { snapshotInterval?: number; grace?: number; onDrain?: string; onLoss?: string; durability?: string };
  tick?: number | string;
  writtenAt?: string;
  state?: { entities?: Entity[] };
  seats?: Seat[];
}

export interface Move {
  roomId: string;
  type: string;
  epoch: number;
  failover?: boolean;
  from: string;
  to: string;
  at: string;
  pause?: number;
}

export interface Drain {
  deadline?: string;
  rooms?: { id: string; action: "transfer" | "finish" | "blocked"; detail?: string }[];
}

export class Refusal extends Error {
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** Whether a call failed because of who made it. */
export const deniesToken = (error: unknown): boolean =>
  error instanceof Refusal && ["bad_token", "token_expired", "forbidden"].includes(error.code);

const timeoutMs = 20_000;
// The Date header counts whole seconds, so a smaller difference says nothing.
const leastSkewMs = 2000;
let skewMs = 0;

/** The time by the router's clock. */
export const now = (): number => Date.now() + skewMs;

export async function call<T>(method: string, path: string, token: string, body?: object): Promise<T> {
  let response: Response;
  try {
    response = await fetch(path, {
      method,
      headers: token ? { Authorization: `Bearer ${token}` } : {},
      body: body ? JSON.stringify(body) : null,
      signal: AbortSignal.timeout(timeoutMs),
    });
  } catch {
    throw new Refusal("unavailable", "the router does not answer");
  }
  const skew = Date.parse(response.headers.get("Date") ?? "") + 500 - Date.now();
  skewMs = Math.abs(skew) > leastSkewMs ? skew : 0;
  const answer = await response.json().catch(() => undefined);
  if (response.ok && answer) return answer;
  throw new Refusal(answer?.error?.code ?? "internal", answer?.error?.message ?? `HTTP status ${response.status}`);
}

export async function listHosts(token: string): Promise<Host[]> {
  return (await call<{ hosts?: Host[] }>("GET", "/v1/hosts", token)).hosts ?? [];
}

export async function listMoves(token: string, room = ""): Promise<Move[]> {
  return (await call<{ moves?: Move[] }>("GET", `/v1/moves?roomId=${encodeURIComponent(room)}`, token)).moves ?? [];
}

export const killHost = (token: string, host: string): Promise<unknown> => call("POST", "/dev/kill", token, { host });
