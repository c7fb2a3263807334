import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import type { Session } from "../src/index.ts";
import type { Update } from "../src/wire.ts";
import { entered, entry } from "./socket.ts";

const ship = (handle: number, id: string, x: number, kind = "ship") => ({ handle, id, kind, fields: { x } });
const move = (handle: number, x: number) => ({ handle, fields: { x } });
const first = { update: { full: true, shown: [ship(1, "a", 0), ship(2, "b", 0), ship(3, "rock", 0, "rock")] } };
const told = (session: Session) => new Promise((resolve) => session.on("updated", resolve));

function record(session: Session) {
  const calls: string[] = [];
  const stop = session.watch("ship", {
    added: ({ id, fields }) => calls.push(`+${id}${fields.x}`),
    changed: ({ id, fields }, before) => calls.push(`${id}${before.fields.x}>${fields.x}`),
    removed: ({ id, fields }, why) => calls.push(`${why} ${id}${fields.x}`),
  });
  return { stop, take: () => calls.splice(0).join(", ") };
}

async function playing(t: TestContext) {
  const { socket, session } = await entered(t, first);
  await told(session);
  return { socket, session };
}

test("an update calls back once for each entity that it changes", async (t) => {
  const cases: [Update, string][] = [
    [{ patched: [move(1, 1), move(3, 1), move(1, 2)] }, "a0>2"],
    [{ patched: [move(1, 1), move(1, 0)] }, ""],
    [{ shown: [ship(4, "c", 1)], patched: [move(4, 2)] }, "+c2"],
    [{ shown: [ship(1, "a", 1)], patched: [move(1, 2)] }, "a0>2"],
    [{ removed: [1, 9], hidden: [2, 1] }, "removed a0, hidden b0"],
    [{ hidden: [1, 2], shown: [ship(1, "a", 5), ship(2, "b", 0)] }, "a0>5"],
    [{ removed: [1], shown: [ship(4, "a", 0)] }, "removed a0, +a0"],
    [{ removed: [1], shown: [ship(1, "a", 0)] }, "removed a0, +a0"],
    [{ hidden: [1], shown: [ship(4, "a", 0)] }, "hidden a0, +a0"],
    [{ shown: [ship(1, "a", 0, "rock")] }, "hidden a0"],
    [{ shown: [ship(4, "c", 1), ship(4, "d", 1)] }, "+d1"],
  ];
  for (const [update, want] of cases) {
    const { socket, session } = await playing(t);
    const { take } = record(session);
    assert.equal(take(), "+a0, +b0");
    socket.receive({ update });
    assert.equal(take(), want, JSON.stringify(update));
  }
});

test("across a failover, callbacks lead from the old view to the new", async (t) => {
  const { socket, session } = await playing(t);
  const { take } = record(session);
  const rock = session.view.entities.get("rock");
  take();
  const shown = [ship(1, "rock", 0, "rock"), ship(2, "c", 1), ship(3, "b", 4)];
  socket.receive({ recovering: {} }, entry(2), { update: { full: true, shown } });
  assert.equal(take(), "hidden a0, +c1, b0>4");
  assert.equal(session.view.entities.get("rock"), rock);
});

test("a watch that starts while events are held hears each of them once", async (t) => {
  const { session } = await entered(t, first, { update: { patched: [move(1, 1)] } }, { update: { removed: [2] } });
  const watches = [record(session)];
  session.on("updated", () => watches.push(record(session)));
  await told(session);
  const want = ["+a0, +b0, a0>1, removed b0", "+a0, +b0, a0>1, removed b0", "+a1, +b0, removed b0", "+a1"];
  assert.deepEqual(
    watches.map(({ take }) => take()),
    want,
  );
});

test("a watch that stops hears no more, even of the same update", async (t) => {
  const { socket, session } = await playing(t);
  const heard: string[] = [];
  const stop = session.watch("ship", {
    changed({ id }) {
      heard.push(id);
      stop();
      other.stop();
    },
  });
  const other = record(session);
  socket.receive({ update: { patched: [move(1, 1), move(2, 1)] } }, { update: { patched: [move(1, 2)] } });
  assert.deepEqual([heard, other.take()], [["a"], "+a0, +b0"]);
});

test("a callback that throws is reported, and the rest still run", async (t) => {
  const { session } = await playing(t);
  const { mock } = t.mock.method(globalThis, "queueMicrotask", () => {});
  session.watch("ship", { added: ({ id }) => assert.fail(id) });
  mock.restore();
  assert.equal(mock.callCount(), 2);
  assert.throws(mock.calls[1]?.arguments[0] as () => void, { message: "b" });
});
