// What a real cluster seldom or never does. test/conformance has the rest.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Core } from "../src/core.ts";
import type { Entered, Request, Response } from "../src/wire.ts";

function entered(more: Partial<Entered> = {}): Response {
  const seats = [{ actor: "ann" }];
  return { entered: { roomId: "r", epoch: 2, cause: "reconnect", actor: "ann", nextCommand: 1, seats, ...more } };
}

/** Returns the events that the frames cause. */
function give(core: Core, ...frames: Response[]) {
  for (const frame of frames) core.receive(frame, 0);
  return core.events.splice(0);
}

function playing(more: Partial<Entered> = {}): Core {
  const core = new Core({ target: { key: "k" }, session: "s", spectator: false, payload: null }, () =>
    assert.fail("there is no move"),
  );
  give(core, entered({ cause: "joined", ...more }), { update: { full: true } });
  return core;
}

function sent(core: Core): Request[] {
  const frames = [];
  for (let frame = core.next(0); frame; frame = core.next(0)) frames.push(frame);
  return frames;
}

const commandsSent = (core: Core) => sent(core).flatMap((frame) => ("command" in frame ? [frame.command.seq] : []));

function make(core: Core, count: number, size = 1): void {
  for (let i = 0; i < count; i++) core.command("c", null, size);
}

test("a spectator cannot send", () => {
  const core = new Core({ target: { key: "k" }, session: "s", spectator: true, payload: null }, () =>
    assert.fail("there is no move"),
  );
  give(core, entered({ cause: "joined" }), { update: { full: true } });
  assert.equal(core.canSend, false);
});

test("an older epoch is refused, and another router is tried", () => {
  assert.throws(() => give(playing(), entered({ epoch: 1 })), { code: "unavailable", retryable: true });
});

test("a room that expects a durable command again ends the session", () => {
  const core = playing();
  make(core, 1);
  give(core, { durable: { seq: 1 } });
  assert.throws(() => give(core, entered({ nextCommand: 1 })), { code: "internal", retryable: false });
});

test("a gap draws one resend, and one more after a pause if that is lost too", () => {
  const core = playing();
  make(core, 4);
  assert.deepEqual(commandsSent(core), [1, 2, 3, 4]);
  give(core, { result: { seq: 1 } }, { gap: { expected: 2 } });
  assert.deepEqual(commandsSent(core), [2, 3, 4]);
  give(core, { gap: { expected: 2 } });
  core.beat(999);
  assert.deepEqual(commandsSent(core), []);
  core.beat(1000);
  assert.deepEqual(commandsSent(core), [2, 3, 4]);
});

test("no more commands are sent than a room lets wait, by count and by size", () => {
  const many = playing();
  make(many, 300);
  assert.equal(commandsSent(many).length, 256);
  give(many, { result: { seq: 1 } });
  assert.deepEqual(commandsSent(many), [257]);

  const large = playing();
  make(large, 20, 65535);
  assert.equal(commandsSent(large).length, 16);
});

test("a full outbox refuses a command without using its number", () => {
  const core = playing();
  make(core, 16384);
  assert.throws(() => make(core, 1), { code: "limit" });
  give(core, { durable: { seq: 1 } });
  assert.equal(core.command("c", null, 1).seq, 16385);
});

test("leave waits for the commands before it, and is sent again after a resume", () => {
  const core = playing();
  make(core, 1);
  core.leaving = true;
  assert.equal(sent(core).length, 1);
  give(core, { result: { seq: 1 } });
  assert.deepEqual(sent(core), [{ leave: {} }]);
  give(core, entered({ nextCommand: 2 }));
  assert.deepEqual(sent(core), [{ leave: {} }]);
});

test("old inputs are dropped on a blocked connection", () => {
  const core = playing();
  for (let i = 0; i < 100; i++) core.input("move", null);
  const frames = sent(core);
  assert.deepEqual([frames.length, frames[0]], [64, { input: { seq: 37, name: "move", body: null } }]);
});

test("a seat that expired while the session was away is reported", () => {
  const core = playing({ seats: [{ actor: "ann" }, { actor: "bob", inGrace: true, graceLeft: 1 }] });
  assert.deepEqual(give(core, entered()).slice(1), [
    { type: "grace_ended", actor: "bob", authority: false, returned: false },
    { type: "seat_left", actor: "bob", reason: undefined },
  ]);
});

test("an authority's window that is not announced again after a reconnect has ended", () => {
  const core = playing();
  const started = { graceStarted: { authority: true, left: 3 } };
  assert.deepEqual(give(core, started), [{ type: "grace_started", actor: "", authority: true, deadline: 3000 }]);
  const resume = (...more: Response[]) => {
    give(core, entered(), { update: { full: true } }, ...more);
    core.beat(0);
    core.beat(0);
    return give(core);
  };
  assert.deepEqual(resume(started), []);
  assert.deepEqual(resume(), [{ type: "grace_ended", actor: "", authority: true, returned: true }]);
});

test("a ticket that repeats causes no event", () => {
  const ticket = { address: "a", ticket: "t" };
  assert.deepEqual(give(playing(), { ticket }, { ticket }), [{ type: "ticket", ...ticket }]);
});

test("a view stays as it was when later updates come", () => {
  const core = playing();
  give(core, { update: { shown: [{ id: "e", kind: "k", fields: { x: 1, y: 1 } }] } });
  const kept = core.replica.view;
  give(core, { update: { patched: [{ fields: { x: 2 } }] } });
  assert.deepEqual(core.replica.view.entities.get("e")?.fields, { x: 2, y: 1 });
  give(core, { update: { removed: [0] } });
  assert.deepEqual(kept.entities.get("e")?.fields, { x: 1, y: 1 });
  assert.throws(() => give(core, { update: { patched: [{ fields: { x: 3 } }] } }), /not in view/);
});

test("a message is dropped if an earlier epoch sent it among the last 4,096", () => {
  const core = playing();
  const received = (id: number) => give(core, { message: { name: "m", id, tick: 1, repeatsFrom: 1 } }).length;
  for (let id = 1; id <= 10_000; id++) assert.equal(received(id), 1);
  assert.equal(received(10_000), 1);
  give(core, entered({ epoch: 3, cause: "failover" }));
  assert.deepEqual([10_000, 10_000 - 4094, 10_000 - 4095].map(received), [0, 0, 1]);
});

test("each undone message cancels one repeat", () => {
  const core = playing();
  const received = (tick: number, repeatsFrom?: number) =>
    give(core, { message: { name: "m", id: 7, tick, repeatsFrom } }).length;
  assert.deepEqual([received(5), received(11), received(12)], [1, 1, 1]);
  give(core, entered({ epoch: 3, cause: "failover" }));
  assert.deepEqual([received(13), received(14, 11), received(15, 11), received(16, 11)], [1, 0, 0, 1]);
});
