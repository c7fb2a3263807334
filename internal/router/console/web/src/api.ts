// The operator's API as JSON. A field at its zero value is left out, and a duration is in seconds.

export interface Host {
  name: string;
  incarnation: string;
  state: "ready" | "draining" | "degraded" | "unreachable";
  rooms?: string[];
  games?: { name: string }[];
  startedAt?: string;
  pid?: number;
  external?: boolean;
  node?: string;
  nodeProblem?: string;
}

export interface StoreProblem {
  store: string;
  code: string;
  detail: string;
  failing?: boolean;
}

export interface Fleet {
  hosts: Host[];
  storeProblems: StoreProblem[];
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
  /** Taken or reserved. If its type hides its roster, this is all that is known of its seats. */
  players?: number;
  seats?: Seat[];
  reserved?: string[];
  gameFailed?: boolean;
  build?: string;
  createdAt: string;
  createdBy?: string;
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
  audience?: { actors?: string[]; groups?: string[] };
}

export interface Kind {
  name: string;
  position?: string[];
  private?: string[];
}

export interface Viewer {
  actor: string;
  groups?: string[];
  entity?: string;
  point?: number[];
  radius?: number;
}

export interface Snapshot {
  type: {
    snapshotInterval?: number;
    grace?: number;
    onDrain?: string;
    onLoss?: string;
    tickRate?: number;
    failoverAfter?: number;
    durability?: string;
    guests?: boolean;
    hideRoster?: boolean;
  };
  tick?: number | string;
  writtenAt?: string;
  state?: { entities?: Entity[]; viewers?: Viewer[]; schema?: { kinds?: Kind[] } };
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

export interface DrainRoom {
  id: string;
  type: string;
  action: "transfer" | "finish" | "blocked";
  detail?: string;
  atDeadline?: "replace" | "close" | "wait";
  players?: number;
}

export interface Drain {
  incarnation: string;
  deadline?: string;
  rooms?: DrainRoom[];
  exits?: boolean;
}

export interface Build {
  id: string;
  game: string;
  state: "current" | "previous" | "old" | "withdrawn" | "stopped";
  version?: number;
  size?: number;
  deployedAt: string;
  deployedBy?: string;
  rooms?: number;
  detail?: string;
  problems?: string[];
  rollout?: { moving?: number; finishing?: number; blocked?: number; blockedRooms?: { id: string; detail: string }[] };
}

export interface Webhook {
  name: string;
  url: string;
  type?: string;
  state: "active" | "failing" | "paused";
  waiting?: number;
  status?: {
    deliveredAt?: string;
    waitingSince?: string;
    failures?: { eventId: string; error: string; tries: number; since: string }[];
    problem?: string;
    lost?: number;
    lostAt?: string;
    lostDetail?: string;
  };
}

export interface Backend {
  name: string;
  url: string;
  state: "active" | "failing" | "paused";
  status?: { answeredAt?: string; failedAt?: string; error?: string };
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

/** The router's address, with any path that a proxy puts before its own. Each page is one step below it. */
export const router = new URL("..", location.href).href.slice(0, -1);

const usualTimeoutMs = 20_000;
// The Date header counts whole seconds, so a smaller difference means nothing.
const leastSkewMs = 2000;
let skewMs = 0;

/** The time by the router's clock. */
export const now = (): number => Date.now() + skewMs;

export async function call<T>(
  method: string,
  path: string,
  token: string,
  body?: object,
  signal = AbortSignal.timeout(usualTimeoutMs),
): Promise<T> {
  let response: Response;
  try {
    response = await fetch(router + path, {
      method,
      headers: token ? { Authorization: `Bearer ${token}` } : {},
      body: body ? JSON.stringify(body) : null,
      cache: "no-store", // else the browser holds a call back until the last one of its address is answered
      signal,
    });
  } catch {
    throw new Refusal("unanswered", "the router does not answer");
  }
  const skew = Date.parse(response.headers.get("Date") ?? "") + 500 - Date.now();
  skewMs = Math.abs(skew) > leastSkewMs ? skew : 0;
  const answer = await response.json().catch(() => undefined);
  if (response.ok && answer) return answer;
  if (answer?.error?.message) throw new Refusal(answer.error.code, answer.error.message);
  // The API explains its errors, so this is a proxy's.
  throw new Refusal("unanswered", `the router does not answer (HTTP status ${response.status})`);
}

export async function listHosts(token: string): Promise<Fleet> {
  const { hosts = [], storeProblems = [] } = await call<Partial<Fleet>>("GET", "/v1/hosts", token);
  return { hosts, storeProblems };
}

export async function listBuilds(token: string): Promise<Build[]> {
  return (await call<{ builds?: Build[] }>("GET", "/v1/builds", token)).builds ?? [];
}

export async function listWebhooks(token: string): Promise<Webhook[]> {
  return (await call<{ webhooks?: Webhook[] }>("GET", "/v1/webhooks", token)).webhooks ?? [];
}

export async function listBackends(token: string): Promise<Backend[]> {
  return (await call<{ backends?: Backend[] }>("GET", "/v1/backends", token)).backends ?? [];
}

export async function listMoves(token: string, room = ""): Promise<Move[]> {
  return (await call<{ moves?: Move[] }>("GET", `/v1/moves?roomId=${encodeURIComponent(room)}`, token)).moves ?? [];
}
