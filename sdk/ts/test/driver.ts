// Lets test/conformance play through this SDK: requests come on standard input, one JSON value a line, and
// replies and events go to standard output. The argument names the transport.

import assert from "node:assert/strict";
import { createInterface } from "node:readline";
import { binary } from "../src/binary/index.ts";
import {
  Client,
  type Command,
  type CreateOptions,
  type JoinOptions,
  type ListOptions,
  RoomdError,
  type RoomFilter,
  type Session,
} from "../src/index.ts";

interface Request {
  id: number;
  device: number;
  op: keyof typeof operations;
  timeoutMs: number;
  addrs: string[];
  token?: string;
  tokens?: string[];
  name: string;
  key?: string;
  filter?: RoomFilter;
  body?: unknown;
  seq: number;
  options: CreateOptions & JoinOptions & ListOptions;
  earlier?: Request;
}

interface Device {
  client: Client;
  session: Session;
  commands: Map<number, Command>;
  tokensAsked: number;
  progress?: number[];
}

const transport = process.argv[2] === "binary" ? binary : undefined;
const devices = new Map<number, Device>();

const operations = {
  dial(device: Device, { addrs, token, tokens }: Request) {
    const tokenSource = tokens && (() => tokens[Math.min(device.tokensAsked++, tokens.length - 1)] ?? "");
    device.client = new Client({ addrs: addrs.map((addr) => `http://${addr}`), token, tokenSource, transport });
  },
  create: ({ client }: Device, { name, options }: Request) => client.create(name, options),
  get: ({ client }: Device, { name, options }: Request) => client.get(name, options),
  actor_rooms: ({ client }: Device, { options }: Request) => client.actorRooms(options),
  async list({ client }: Device, { options }: Request) {
    const rooms = [];
    for await (const room of client.list(options)) rooms.push(room);
    return rooms;
  },
  async join(device: Device, request: Request) {
    const left = (request.earlier && enter(device, request.earlier))
      ?.then((session) => session.leave())
      .catch((error) => assert.equal(error.code, "replaced"));
    device.session = await enter(device, request);
    device.session.on("*", (event) => print({ device: request.device, event }));
    await left;
  },
  progress: ({ progress }: Device) => progress ?? [],
  input: ({ session }: Device, { name, body }: Request) => session.input(name, body),
  command({ session, commands }: Device, { name, body }: Request) {
    const command = session.command(name, body);
    commands.set(command.seq, command);
    return command.seq;
  },
  answer: ({ commands }: Device, { seq }: Request) => (commands.get(seq) as Command).answer(),
  durable: ({ commands }: Device, { seq }: Request) => (commands.get(seq) as Command).durable(),
  state({ session, tokensAsked }: Device) {
    const { roomId, actor, seats, properties, protection, error } = session;
    return { roomId, actor, seats, properties, protection, error, tokensAsked };
  },
  leave: ({ session }: Device, { options }: Request) => session.leave(options),
  close: ({ client }: Device) => client?.close(),
};

function enter(device: Device, { name, key, filter, options }: Request): Promise<Session> {
  const { client } = device;
  const onProgress = (done: number) => {
    device.progress = [...(device.progress ?? []), done];
  };
  const all = { ...options, onProgress };
  if (filter) return client.joinOrCreate(filter, all);
  return key ? client.joinKey(key, all) : client.join(name, all);
}

function print(line: object): void {
  const text = JSON.stringify(line, (_, value) => {
    if (value instanceof RoomdError) return { code: value.code, message: value.message, retryable: value.retryable };
    return value instanceof Map ? [...value.values()] : value;
  });
  process.stdout.write(`${text}\n`);
}

/** Reads an integer that a number cannot hold as a bigint, which is how a game would write it. */
function revive(_: string, value: unknown, { source = "" }: { source?: string } = {}): unknown {
  return /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? BigInt(source) : value;
}

async function serve(request: Request): Promise<void> {
  const device = devices.get(request.device) ?? ({ commands: new Map(), tokensAsked: 0 } as Device);
  devices.set(request.device, device);
  request.options = { ...request.options, signal: AbortSignal.timeout(request.timeoutMs) };
  try {
    print({ id: request.id, value: await operations[request.op](device, request) });
  } catch (error) {
    if (!(error instanceof RoomdError)) throw error;
    print({ id: request.id, error });
  }
}

for await (const line of createInterface({ input: process.stdin })) void serve(JSON.parse(line, revive));
// Node now exits only if closed clients have left no timer or socket behind.
