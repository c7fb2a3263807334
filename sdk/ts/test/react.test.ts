// Real React in strict mode, against sockets that the test answers. test/project does the same against a cluster.

import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { Window } from "happy-dom";
import { act, createElement, type ReactNode, StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { renderToString } from "react-dom/server";
import type { Client } from "../src/index.ts";
import {
  type SessionState,
  useEntities,
  useEntity,
  useParty,
  useRooms,
  useSession,
  useTicket,
  useWaitedSeconds,
} from "../src/react/index.ts";
import type { Response as Frame, Request } from "../src/wire.ts";
import { connect, entered, entry, Socket } from "./socket.ts";

const window = new Window();
Object.assign(globalThis, { window, IS_REACT_ACT_ENVIRONMENT: true });

const thing = (handle: number, id: string, kind: string) => ({ handle, id, kind, fields: { x: 0 } });
const first = { update: { full: true, shown: [thing(1, "a", "ship"), thing(2, "b", "ship"), thing(3, "c", "rock")] } };
const move = (handle: number, x: number) => ({ update: { patched: [{ handle, fields: { x } }] } });

function newRoot(t: TestContext) {
  const element = window.document.createElement("div");
  const root = createRoot(element as unknown as Element);
  t.after(() => act(async () => root.unmount()));
  return { element, render: (node: ReactNode) => act(async () => root.render(createElement(StrictMode, null, node))) };
}

async function until(done: () => unknown): Promise<void> {
  for (const deadline = Date.now() + 30_000; !done(); await act(() => new Promise((next) => setTimeout(next)))) {
    assert.ok(Date.now() < deadline, `never: ${done}`);
  }
}

/** Answers as rooms do: a later session takes the seat over. */
function rooms(answer: Frame[] = [entry(), first]) {
  const log: string[] = [];
  const seats = new Map<string, Socket>();
  Socket.made = (socket) => {
    let room = "";
    const receive = (to: Socket | undefined, ...frames: Frame[]) => setTimeout(() => to?.receive(...frames));
    socket.onSend = (text) => {
      const frame: Request = JSON.parse(text);
      if ("hello" in frame && "roomId" in frame.hello) {
        room = frame.hello.roomId;
        if (!seats.has(room)) log.push(`join ${room}`);
        receive(seats.get(room), { ended: { reason: "replaced" } });
        seats.set(room, socket);
        receive(socket, ...answer.map((f) => (f.entered ? { entered: { ...f.entered, roomId: room } } : f)));
      } else if ("leave" in frame) {
        log.push(`leave ${room}`);
        seats.delete(room);
        receive(socket, { ended: { reason: "left" } });
      }
    };
    socket.onopen?.();
  };
  return { log, seats };
}

function player(client: Client) {
  const seen = { state: { status: "joining" } as SessionState, events: [] as string[] };
  function Player({ id }: { id: string }) {
    seen.state = useSession(client, { id }, { payload: {}, onEvent: ({ type }) => seen.events.push(`${id} ${type}`) });
    assert.ok([undefined, id].includes(seen.state.session?.roomId));
    return seen.state.status;
  }
  return { seen, inRoom: (id: string) => createElement(Player, { id }) };
}

test("a component holds one seat for its life, and moves it with its target", async (t) => {
  const [{ log, seats }, { render }, { seen, inRoom }] = [rooms(), newRoot(t), player(connect(t))];
  await render(inRoom("r"));
  await until(() => seen.events.length === 2);
  const { session } = seen.state;
  await render(inRoom("r"));
  assert.deepEqual([log, seen.events, seen.state.status], [["join r"], ["r joined", "r updated"], "playing"]);
  assert.equal(seen.state.session, session);

  await act(async () => seats.get("r")?.receive({ recovering: {} }));
  assert.equal(seen.state.status, "recovering");
  await act(async () => seats.get("r")?.receive(entry(2), first));
  assert.equal(seen.state.status, "playing");

  await render(inRoom("s"));
  await until(() => seen.state.session?.roomId === "s" && session?.error);
  await render(null);
  await until(() => seats.size === 0);
  assert.deepEqual(log.toSorted(), ["join r", "join s", "leave r", "leave s"]);
  assert.ok(!seen.events.includes("s ended"));
});

test("a component that goes during its join leaves no seat behind", async (t) => {
  const [{ log }, { render }, { inRoom }] = [rooms(), newRoot(t), player(connect(t))];
  await render(inRoom("r"));
  await render(null);
  await until(() => log.length === 2);
  assert.deepEqual(log, ["join r", "leave r"]);
});

test("a refusal and a kick end in an error", async (t) => {
  const endings: Record<string, Frame[]> = {
    forbidden: [{ error: { code: "forbidden" } }],
    kicked: [entry(), first, { ended: { reason: "kicked" } }],
  };
  for (const [code, frames] of Object.entries(endings)) {
    rooms(frames);
    const { seen, inRoom } = player(connect(t));
    await newRoot(t).render(inRoom("r"));
    await until(() => seen.state.status === "ended");
    assert.equal(seen.state.error?.code, code);
  }
});

test("a component renders again only when what it reads changes", async (t) => {
  const { socket, session } = await entered(t, first);
  await new Promise((resolve) => session.on("updated", resolve));
  const rendered = new Set<string>();
  function Ships() {
    rendered.add("ships");
    return `${useEntities(session, "ship").map(({ id, fields }) => `${id}${fields.x}`)} `;
  }
  function Ship({ id }: { id: string }) {
    rendered.add(id);
    return String(useEntity(session, "ship", id)?.fields.x ?? "none");
  }
  const { element, render } = newRoot(t);
  const page = (id: string) => createElement("p", null, createElement(Ships), createElement(Ship, { id }));
  await render(page("a"));
  const steps: [Frame[], string, string[]][] = [
    [[move(3, 1), { update: { lastInput: 1 } }], "a0,b0 0", []],
    [[{ recovering: {} }, entry(2), first], "a0,b0 0", []],
    [[move(2, 1)], "a0,b1 0", ["ships"]],
    [[move(1, 2)], "a2,b1 2", ["ships", "a"]],
    [[{ update: { hidden: [1] } }], "b1 none", ["ships", "a"]],
  ];
  for (const [frames, text, renders] of steps) {
    rendered.clear();
    await act(async () => socket.receive(...frames));
    assert.deepEqual([element.textContent, [...rendered]], [text, renders]);
  }
  for (const [id, text] of Object.entries({ b: "b1 1", c: "b1 none" })) {
    await render(page(id));
    assert.equal(element.textContent, text);
  }
});

test("a server renders the page as joining, and joins nothing", (t) => {
  const client = connect(t);
  const { mock } = t.mock.method(client, "join");
  function Page() {
    const { session, status } = useSession(client, { id: "r" });
    return `${status} ${useEntities(session, "ship").length} ${useEntity(session, "ship", "a")}`;
  }
  assert.deepEqual([renderToString(createElement(Page)), mock.callCount()], ["joining 0 undefined", 0]);
});

test("a component follows a move without leaving the old room, and leaves the new one at its end", async (t) => {
  const [{ log, seats }, { render }, client] = [rooms(), newRoot(t), connect(t)];
  const states: SessionState[] = [];
  function Player() {
    states.push(useSession(client, { id: "r" }));
    return null;
  }
  await render(createElement(Player));
  await until(() => states.at(-1)?.session);
  const moved = { id: "r/r1", roomId: "s" };
  await act(async () => seats.get("r")?.receive({ moved }, { ended: { reason: "moved", moved } }));
  await until(() => states.at(-1)?.session?.roomId === "s");
  assert.ok(states.every(({ status, error }) => status !== "ended" && !error));
  await render(null);
  await until(() => !seats.has("s"));
  assert.deepEqual(log, ["join r", "join s", "leave s"]);
});

/** Answers each Hello with an entry and one entity, and each Leave and cancel with the end. */
function stockRoom(type: string, kind: string, fields: Record<string, string | number>) {
  const [log, sockets] = [[] as string[], [] as Socket[]];
  Socket.made = (socket) => {
    sockets.push(socket);
    const receive = (...frames: Frame[]) => setTimeout(() => socket.receive(...frames));
    socket.onSend = (text) => {
      const frame: Request = JSON.parse(text);
      if ("ping" in frame) return;
      log.push("command" in frame ? frame.command.name : String(Object.keys(frame)));
      if (!("hello" in frame))
        return receive({ ended: { reason: "leave" in frame ? "left" : "kicked", detail: "cancelled" } });
      const roomId = "roomId" in frame.hello ? frame.hello.roomId : "stock";
      const entered = {
        roomId,
        epoch: 1,
        cause: "joined",
        actor: "ann",
        nextCommand: 1,
        type: { name: type },
      } as const;
      return receive(
        { entered },
        { update: { full: true, timeMs: 7500, shown: [{ handle: 1, id: kind, kind, fields }] } },
      );
    };
    socket.onopen?.();
  };
  return { log, sockets };
}

test("a component holds one ticket, which its end cancels, and then holds the match", async (t) => {
  const { log, sockets } = stockRoom("roomd.queue", "ticket", { queue: "duel", sinceMs: 0, size: 1 });
  const [{ render, element }, client] = [newRoot(t), connect(t)];
  function Waiting({ region }: { region: string }) {
    const { status, ticket, match } = useTicket(client, "duel", { properties: { region } });
    return `${status} ${useWaitedSeconds(ticket) >= 7} ${match?.roomId}`;
  }
  await render(createElement(Waiting, { region: "eu" }));
  await until(() => element.textContent === "waiting true undefined");
  await render(createElement(Waiting, { region: "us" }));
  await until(() => element.textContent === "waiting true undefined" && sockets.length === 2);
  await act(async () => sockets[1]?.receive({ moved: { id: "m", roomId: "far" } }));
  await until(() => element.textContent === "matched true far");
  await render(null);
  await until(() => log.includes("leave"));
  assert.deepEqual(log, ["hello", "cancel", "hello", "hello", "leave"]);
});

test("a component makes one party, shows its changes, and leaves it at its end", async (t) => {
  t.mock.method(globalThis, "fetch", async () => Response.json({}));
  const { log, sockets } = stockRoom("roomd.party", "party", { leader: "ann" });
  const [{ render, element }, client] = [newRoot(t), connect(t)];
  await render(createElement(() => useParty(client).party?.leader));
  await until(() => element.textContent === "ann");
  await act(async () => sockets[0]?.receive({ update: { patched: [{ handle: 1, fields: { leader: "bob" } }] } }));
  await until(() => element.textContent === "bob");
  await render(null);
  await until(() => log.length === 2);
  assert.deepEqual(log, ["hello", "leave"]);
});

test("a component's list of rooms lasts through a lost stream, and stops at its end", async (t) => {
  const streams: { body: ReadableStreamDefaultController; signal?: AbortSignal | null }[] = [];
  t.mock.method(globalThis, "fetch", async (_: string, { signal }: RequestInit) => {
    const stream = new ReadableStream({ start: (body) => void streams.push({ body, signal }) });
    return new Response(stream, { headers: { "Content-Type": "text/event-stream" } });
  });
  const send = (at: number, ...ids: string[]) => {
    const rooms = ids.map((id) => ({ id, createdAt: "2026-01-01T00:00:00Z" }));
    streams[at]?.body.enqueue(new TextEncoder().encode(`data: ${JSON.stringify({ rooms })}\n\n`));
  };
  const [{ render, element }, client] = [newRoot(t), connect(t)];
  function List() {
    const { status, rooms } = useRooms(client, { properties: { map: "dust" } });
    return `${status} ${rooms.map(({ id }) => id)}`;
  }
  await render(createElement(List));
  await until(() => streams.length === 1);
  send(0, "b", "a");
  await until(() => element.textContent === "live a,b");
  streams[0]?.body.close();
  await until(() => element.textContent === "recovering a,b" && streams.length === 2);
  send(1, "b");
  await until(() => element.textContent === "live b");
  await render(null);
  await until(() => streams[1]?.signal?.aborted);
  assert.equal(streams.length, 2);
});
