import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { type InterpolateOptions, interpolate } from "../src/index.ts";
import { Interpolation } from "../src/motion/interpolation.ts";
import { Model, type Options, ship, track, within } from "./model.ts";

/** Watches a ship whose x is the tick, or one that stands still until the test moves it. */
async function watch(t: TestContext, link: Options & InterpolateOptions & { still?: boolean } = {}) {
  const model = await Model.join(t, link);
  if (!link.still) model.onTick = () => Object.assign(model.me, { x: model.tick });
  const others = interpolate(model.session, { ship: { linear: ["x"], angles: ["angle"], teleport: 50 } }, link);
  const drawn = (id = "me") => others.frame().entities.get(id)?.fields;
  const moves = track(model, () => drawn()?.x);
  /** The slowest and fastest that the ship has moved since the last call, as shares of its true speed. */
  const speeds = () => Object.values(moves()).map((move) => (move * model.stepMs) / 7) as [number, number];
  model.run(2000);
  speeds();
  return { model, others, drawn, speeds };
}

function even([slowest, fastest]: [number, number]): void {
  within("the slowest speed", slowest, 0.89, 1.02);
  within("the fastest speed", fastest, 0.98, 1.11);
}

for (const [link, longest] of [
  [{}, 62],
  [{ clock: 1.01 }, 70],
  [{ clock: 0.99 }, 70],
  [{ jitterMs: 30 }, 125],
  [{ jitterMs: 30, rate: 60, seed: 2 }, 90],
] as const) {
  test(`a ship moves evenly, a short way behind, on ${JSON.stringify(link)}`, async (t) => {
    const { model, others, drawn, speeds } = await watch(t, link);
    model.run(20_000);
    even(speeds());
    within("the delay", others.delayMs, model.stepMs, longest);
    within("the time behind the room", (model.tick - others.frame().tick) * model.stepMs, 75, 100 + longest);
    within("x less the tick", (drawn()?.x ?? 0) - others.frame().tick, -1e-9, 1e-9);
  });
}

test("the delay follows the jitter up and down, and one stall does not raise it", async (t) => {
  const { model, others, speeds } = await watch(t);
  model.jitterMs = 70;
  model.run(3000);
  within("the delay with jitter", others.delayMs, 110, 200);
  speeds();
  model.run(3000);
  model.jitterMs = 0;
  model.run(6000);
  within("the delay with none", others.delayMs, 50, 62);
  even(speeds());

  model.down.blockedUntil = model.now + 800;
  model.run(700);
  assert.equal(others.frame().tick, model.session.view.tick);
  model.run(600);
  within("the delay after a stall", others.delayMs, 50, 62);
  within("the ticks behind the room", model.tick - others.frame().tick, 1.5, 3);
});

test("a fixed delay is kept", async (t) => {
  const { model, others } = await watch(t, { delayMs: 300, jitterMs: 10 });
  model.run(5000);
  within("the time behind the room", (model.tick - others.frame().tick) * model.stepMs, 315, 385);
  assert.throws(() => interpolate(model.session, {}, { delayMs: Number.NaN }), /from 0 to 1000/);
});

test("after a quiet time, everything changes at the drawn tick, and only what moves is blended", async (t) => {
  const { model, others } = await watch(t, { still: true });
  for (const id of ["gone", "reborn", "far", "still"]) model.ships.set(id, ship());
  model.run(10_000);
  const still = others.frame().entities.get("still");
  Object.assign(model.me, { x: 10, angle: 6, health: 1 });
  Object.assign(model.ships.get("far") ?? {}, { x: 51 });
  model.ships.set("reborn", ship(10)).set("new", ship()).delete("gone");
  const changedAt = model.tick + 1;
  let blended = 0;
  model.onFrame = () => {
    const { tick, entities } = others.frame();
    const [me, far, reborn] = ["me", "far", "reborn"].map((id) => entities.get(id)?.fields);
    const share = Math.max(0, tick - changedAt + 1);
    const got = [me?.health, far?.x, reborn?.x, entities.has("new"), entities.has("gone")];
    assert.deepEqual(got, share < 1 ? [100, 0, 0, false, true] : [1, 51, 10, true, false]);
    assert.equal(me?.x, 10 * share);
    assert.equal(me?.angle, share < 1 ? 0 + (6 - 2 * Math.PI) * share : 6);
    assert.equal(entities.get("still"), still);
    if (share > 0 && share < 1) blended++;
  };
  model.run(200);
  within("the frames between the two ticks", blended, 6, 8);
  assert.equal(others.frame().tick, changedAt);
});

test("a ship that moves at every third tick is drawn as soon as one that always moves", async (t) => {
  const { model, others } = await watch(t, { still: true });
  model.onTick = () => model.tick % 3 === 0 && model.me.x++;
  model.run(2000);
  model.onFrame = () => {
    const { tick } = others.frame();
    if (tick % 3 > 2) within("the ticks behind the room", model.tick - tick, 1.6, 2.8);
  };
  model.run(2000);
});

test("updates that repeat the tick of the last change put back neither the frames nor the clock", async (t) => {
  const { model, others } = await watch(t, { still: true, seen: true });
  model.onFrame = () => {
    others.frame();
    model.session.input("fire");
    within("the clock's error", model.session.now() - model.timeMs, -5, 50);
  };
  model.run(3000);
  model.onTick = () => model.me.x++;
  model.run(300);
  within("the delay", others.delayMs, 50, 62);
  within("the ticks behind the room", model.tick - others.frame().tick, 1.5, 3);
});

test("a page that draws nothing keeps two seconds of updates", () => {
  const view = (tick: number) => ({ epoch: 1, tick, timeMs: 0, lastInput: 0, entities: new Map() });
  const interpolation = new Interpolation(50, new Map(), undefined, view(0), 0);
  for (let tick = 1; tick <= 100; tick++) {
    interpolation.update(view(tick), [{ op: "shown", entity: { id: `${tick}`, kind: "ship", fields: {} } }], 50 * tick);
  }
  assert.equal(interpolation.entities.size, 60);
});

test("merged updates, and a page that draws nothing, end at the right place", async (t) => {
  const { model, others, drawn, speeds } = await watch(t);
  model.merging = true;
  model.run(1500);
  model.merging = false;
  model.run(1000);
  assert.equal(speeds()[0], 0);
  model.run(1000);
  even(speeds());

  model.onFrame = () => {};
  model.run(10_000);
  within("the ticks behind the room", model.tick - others.frame().tick, 1.5, 3);
  within("x less the tick", (drawn()?.x ?? 0) - others.frame().tick, -1e-9, 1e-9);
});

for (const [cause, lostTicks] of [
  ["failover", 30],
  ["transfer", 0],
  ["reconnect", 0],
] as const) {
  test(`after a ${cause} ships go back by ${lostTicks} ticks, and soon move evenly`, async (t) => {
    const { model, drawn, speeds } = await watch(t);
    model.halt(0);
    model.run(2000);
    const stoodAt = model.session.now();
    model.run(1000);
    assert.equal(model.session.now(), stoodAt);
    model.tick = model.me.x -= lostTicks;
    model.timeMs -= lostTicks * model.stepMs;
    const resumedAt = model.tick;
    model.resume(cause);
    model.run(80);
    assert.equal(drawn()?.x, resumedAt);
    model.run(1420);
    assert.equal(Math.round((speeds()[0] * 7) / model.stepMs) + lostTicks, 0);
    model.run(3000);
    even(speeds());
    within("the clock's error", model.session.now() - model.timeMs, -5, 5);
  });
}

test("an input is stamped with what was drawn, or else with the newest view", async (t) => {
  const { model, others, drawn } = await watch(t, { jitterMs: 30 });
  const stamp = () => model.session.input("fire") && model.sent.at(-1)?.seenTick;
  model.onFrame = () => {};
  const { tick } = others.frame();
  model.run(100);
  assert.ok(tick % 1 > 0 && tick < model.session.view.tick);
  assert.equal(stamp(), tick);

  model.halt(0);
  model.tick = 50;
  model.resume("failover");
  model.run(300);
  assert.equal(stamp(), model.session.view.tick);
  within("x with updates of the old epoch unplayed", drawn()?.x, 50, 56);
  others.stop();
  assert.equal(stamp(), model.session.view.tick);
});

test("one slow ping does not put the session's clock ahead", async (t) => {
  const { model } = await watch(t);
  model.up.blockedUntil = model.now + 1800;
  model.onFrame = () => within("the clock's error", model.session.now() - model.timeMs, -5, 50);
  model.run(4000);
});

test("a game with no positions gets no stamps", async (t) => {
  const { model } = await watch(t, { entered: { maxRewindMs: undefined } });
  model.session.input("fire");
  assert.deepEqual(Object.keys(model.sent[0] ?? {}), ["seq", "name", "body", "at"]);
});

for (const link of [{ jitterMs: 30, clock: 0.99 }, { jitterMs: 30, clock: 1.01 }, { still: true }]) {
  test(`the session's clock is near the room's, and never goes back, on ${JSON.stringify(link)}`, async (t) => {
    const { model } = await watch(t, link);
    const moves = track(model, () => {
      within("the clock's error", model.session.now() - model.timeMs, -40, 65);
      return model.session.now();
    });
    model.run(20_000);
    within("the smallest move", moves().min, 0, 7.01);
  });
}
