import assert from "node:assert/strict";
import { test } from "node:test";
import { type PredictOptions, predict } from "../src/index.ts";
import type { LiveSession } from "../src/live.ts";
import { Pace } from "../src/motion/pace.ts";
import { type Game, Model, ship, speed, step, track, within } from "./model.ts";

/** How far a ship at full speed goes from one frame to the next. */
const stride = 7 * speed;

function fly(model: Model, options: Partial<PredictOptions<Game, "ship", "move">> = {}) {
  const defaults = { id: "me", kind: "ship", input: "move", read: () => ({ dx: 1 }), step } as const;
  return predict(model.session, { ...defaults, smooth: ["x"], angles: ["angle"], ...options });
}

const mean = (values: number[]) => values.reduce((sum, value) => sum + value) / values.length;

for (const [link, deepest] of [
  [{}, 1],
  [{ rttMs: 0 }, 1],
  [{ clock: 1.01 }, 1],
  [{ clock: 0.99 }, 1.1],
  [{ jitterMs: 30 }, 1.7],
  [{ jitterMs: 30, clock: 1.01, seed: 2 }, 1.7],
  [{ jitterMs: 30, clock: 0.99, seed: 3 }, 2],
  [{ jitterMs: 30, rate: 60 }, 3],
  [{ jitterMs: 100, rttMs: 300 }, 3],
] as const) {
  test(`nothing is corrected, and the buffer is shallow and not empty, on ${JSON.stringify(link)}`, async (t) => {
    const model = await Model.join(t, link);
    model.onTick = () => model.me.health--;
    const read = () => {
      if (model.random() < 0.2) model.session.input("fire");
      return { dx: 2 * model.random() - 1, turn: model.random() };
    };
    const me = fly(model, { read });
    model.run(3000);
    model.depths = [];
    model.run(20_000);
    assert.equal(me.corrections, 0);
    within("the mean depth", mean(model.depths), 0.3, deepest);
    within("the ticks with no step", model.depths.filter((depth) => depth < 0).length, 0, "jitterMs" in link ? 2 : 0);
    assert.equal(me.fields()?.health, model.session.view.entities.get("me")?.fields.health);
  });
}

test("a step shows at once, and the ship moves evenly between steps", async (t) => {
  const model = await Model.join(t, { jitterMs: 30 });
  let dx = 0;
  const me = fly(model, { read: () => ({ dx: me.fields() ? dx : 0 }) });
  const moves = track(model, () => me.fields()?.x);
  model.run(2000);
  dx = 1;
  for (let ms = 0; ms < 55 && !model.sent.at(-1)?.body.dx; ms++) model.run(1);
  model.run(1);
  within("x after 1 ms", me.fields()?.x, 0.9 * speed, 2.2 * speed);
  model.run(20);
  moves();
  model.run(5000);
  const { min, max } = moves();
  within("the shortest move", min, 0.85 * stride, stride);
  within("the longest move", max, stride, 1.06 * stride);
});

test("the step gets the body as the room does, and cannot spoil it", async (t) => {
  const model = await Model.join(t, { rate: 30 });
  const seen = new Set<string>();
  const read = () => ({ dx: -0, turn: undefined, at: new Date(0) });
  fly(model, {
    read,
    step(_ship, body, stepMs) {
      seen.add(`${Object.is(body.dx, 0)} ${Object.keys(body)} ${typeof Reflect.get(body, "at")} ${stepMs}`);
      body.dx = 5;
    },
  });
  model.run(500);
  assert.deepEqual([...seen], [`true dx,at string ${1000 / 30}`]);
});

test("sending faster gives no speed, and is corrected", async (t) => {
  const model = await Model.join(t);
  const me = fly(model);
  model.onFrame = () => model.session.input("move", { dx: 1 });
  model.run(5000);
  within("x", model.me.x, 4500 * speed, 5100 * speed);
  assert.ok(me.corrections > 0);
});

test("a collision is one correction, drawn with no jump, and an angle turns the short way", async (t) => {
  const model = await Model.join(t);
  const me = fly(model, { read: () => ({ dx: 0 }), teleport: 100 });
  const moves = track(model, () => {
    within("the angle's cosine", Math.cos(me.fields()?.angle ?? 0), Math.cos(0.3), 1);
    return me.fields()?.x;
  });
  model.run(1000);
  Object.assign(model.me, { x: 50, angle: 6 });
  model.run(1500);
  assert.deepEqual([me.corrections, me.snaps], [1, 0]);
  within("the longest move", moves().max, 1, 4);
  within("x", me.fields()?.x, 49.99, 50);

  model.me.x = 200;
  model.run(500);
  assert.deepEqual([me.corrections, me.snaps], [2, 1]);
  within("the jump", moves().max, 150, 150.01);
});

test("a field that the step changes is corrected, though it is not smoothed", async (t) => {
  const model = await Model.join(t);
  const me = fly(model, { smooth: [] });
  model.run(1000);
  model.me.x = 0;
  model.run(1000);
  assert.equal(me.corrections, 1);
});

test("the pace does not slow for a second after a tick that took no step", () => {
  const pace = new Pace(50, 0);
  const intervalAt = (now: number, starved: boolean) => {
    pace.observe({ waiting: 3, starved, pending: 6 }, now);
    pace.take(now);
    return pace.next - pace.last;
  };
  assert.deepEqual([intervalAt(0, true), intervalAt(900, false)], [50, 50]);
  within("the interval", intervalAt(1100, false), 55, 67);
});

test("a ship that dies and returns is not blended or corrected, and neither is another id", async (t) => {
  const model = await Model.join(t);
  let [id, dx] = ["me", 0];
  const me = fly(model, { id: () => id, read: () => ({ dx }) });
  const moves = track(model, () => me.fields()?.x);
  model.run(1000);
  model.ships.set("me", ship(30)).set("other", ship(-70));
  model.run(500);
  assert.deepEqual([moves().max, me.corrections, me.snaps], [30, 0, 0]);
  id = "other";
  assert.equal(me.fields()?.x, -70);

  [id, dx] = ["me", 1];
  model.ships.delete("me");
  model.run(500);
  assert.equal(me.fields(), undefined);
  const before = me.corrections;
  model.ships.set("me", ship());
  model.run(1000);
  assert.equal(me.corrections, before);
  within("the lead on the room", (me.fields()?.x ?? 0) - model.me.x, 10, 50);
});

test("the buffer is shallow again soon after a burst", async (t) => {
  const model = await Model.join(t);
  const me = fly(model);
  model.run(2000);
  model.up.blockedUntil = model.now + 350;
  model.run(450);
  within("the depth after the burst", model.depths.at(-1), 5, 8);
  model.run(2500);
  model.depths = [];
  model.run(1000);
  within("the mean depth", mean(model.depths), 0, 1.2);
  assert.equal(me.corrections, 0);
});

test("a page that was stalled sends no burst, and a silent room gets one second of steps", async (t) => {
  const model = await Model.join(t);
  const me = fly(model);
  model.run(2000);
  model.freezePage(3000);
  model.sent.length = 0;
  model.run(40);
  assert.equal(model.sent.length, 1);

  model.down.blockedUntil = model.now + 3000;
  model.run(2900);
  assert.equal(me.pending, 20);
  model.run(1000);
  within("the unconfirmed steps", me.pending, 2, 6);
  assert.equal(me.corrections, 0);
});

for (const [cause, lostTicks] of [
  ["failover", 20],
  ["transfer", 0],
  ["reconnect", 0],
] as const) {
  test(`after a ${cause} the ship goes back by what was lost, with no jump`, async (t) => {
    const model = await Model.join(t, { jitterMs: 30 });
    const me = fly(model);
    const moves = track(model, () => me.fields()?.x);
    model.run(3000);
    model.halt(lostTicks && 400);
    model.run(300);
    const [held, sent] = [me.fields()?.x ?? 0, model.sent.length];
    model.run(1000);
    assert.deepEqual([me.fields()?.x, model.sent.length], [held, sent]);

    model.tick -= lostTicks;
    model.me.x -= lostTicks * model.stepMs * speed;
    const lost = held - model.me.x;
    model.resume(cause);
    model.run(3000);
    within("the longest move back", -moves().min, 0.1, 0.07 * lost);
    within("the lead on the room", (me.fields()?.x ?? 0) - model.me.x, 10, 50);
    assert.deepEqual([me.corrections, me.snaps], [1, 0]);
  });
}

for (const [link, pauseMs, pingMs] of [
  [{}, 40, 300],
  [{ jitterMs: 30 }, 40, 300],
  [{ jitterMs: 30, rate: 60 }, 120, 300],
  [{}, 40, 1],
  [{}, 1500, 9000],
] as const) {
  const name = `${pauseMs} ms, with a last ping of ${pingMs} ms, on ${JSON.stringify(link)}`;
  test(`steps that reach the next host cause no string of corrections, after ${name}`, async (t) => {
    const model = await Model.join(t, { ...link, rttMs: 300 });
    const me = fly(model);
    const moves = track(model, () => me.fields()?.x);
    model.run(3000);
    model.halt(pauseMs > 1000 ? pauseMs : 0);
    model.run(pauseMs);
    Object.defineProperty((model.session as LiveSession).core, "rttMs", { get: () => pingMs, set() {} });
    model.resume("transfer");
    model.run(3000);
    within("the corrections", me.corrections, 1, 2);
    within("the lead on the room", (me.fields()?.x ?? 0) - model.me.x, 20, 70);
    // With a true round trip, it goes back by the steps that came while there was no host, and those in the buffer.
    const lost = (pauseMs + 2 * model.stepMs + model.jitterMs) * speed;
    if (pingMs === 300) within("the longest move back", -moves().min, -stride, 0.07 * lost);
  });
}

test("a predictor takes over the steps that the last one left on their way", async (t) => {
  const model = await Model.join(t, { rttMs: 300 });
  const first = fly(model);
  model.run(2000);
  const x = first.fields()?.x ?? 0;
  first.stop();
  const second = fly(model);
  within("the move between the two", (second.fields()?.x ?? 0) - x, 0, model.stepMs * speed);
  model.run(2000);
  assert.equal(second.corrections, 0);

  second.stop();
  model.run(1000);
  model.halt(0);
  model.resume("transfer");
  model.run(1000);
  assert.equal(fly(model).fields()?.x, model.me.x);
});

test("where quiet ticks are not shown, the buffer still gets shallow after a burst", async (t) => {
  const model = await Model.join(t, { seen: true });
  model.onTick = () => model.tick % 10 === 0 && model.me.health--;
  fly(model, { read: () => ({ dx: 0 }) });
  model.run(2000);
  model.up.blockedUntil = model.now + 350;
  model.run(3000);
  model.depths = [];
  model.run(1000);
  within("the mean depth", mean(model.depths), 0, 1.2);
});

test("an authority that answers three turns at once causes no correction, and its room takes a step a tick", async (t) => {
  const model = await Model.join(t, { jitterMs: 10 });
  model.onTick = () => Object.assign(model, { merging: model.tick % 3 > 0 });
  const me = fly(model);
  model.run(3000);
  model.depths = [];
  model.run(10_000);
  within("the mean depth", mean(model.depths), 0.3, 1.5);
  assert.deepEqual([me.corrections, model.depths.includes(-1)], [0, false]);
});

test("the ship is drawn where the last step left it during `read`, and up to a step short of that otherwise", async (t) => {
  const model = await Model.join(t);
  const short = () => model.sent.length * model.stepMs * speed - (me.fields()?.x ?? 0);
  const during: number[] = [];
  const between: number[] = [];
  const me = fly(model, { read: () => ({ dx: Math.sign(during.push(short())) }) });
  model.onFrame = () => me.fields() && between.push(short());
  model.run(3000);
  assert.deepEqual(new Set(during), new Set([0]));
  within("the longest way", Math.max(...between), 9, 10);
});

test("what cannot be predicted is refused by name", async (t) => {
  const model = await Model.join(t);
  assert.throws(() => fly(model, { input: "fire" as "move" }), /stepped input is "move", not "fire"/);
  assert.throws(() => fly(model, { kind: "boat" as "ship" }), /the kind of "me" is "ship", not "boat"/);
  const first = fly(model);
  assert.throws(() => fly(model), /already has a predictor/);
  model.run(500);
  first.stop();
  model.sent.length = 0;
  model.run(500);
  assert.deepEqual([model.sent, first.fields()], [[], model.me]);
  fly(model);
  model.session.close();
  model.run(500);
  assert.throws(() => fly(model), { code: "closed" });
});

for (const [entered, error] of [
  [{ type: {} }, /no tick rate/],
  [{ steppedInput: undefined }, /no stepped input/],
] as const) {
  test(`a room with ${error.source} is refused`, async (t) => {
    const model = await Model.join(t, { entered });
    assert.throws(() => fly(model), error);
  });
}
