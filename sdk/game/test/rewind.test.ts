import assert from "node:assert/strict";
import { test } from "node:test";
import { defineGame, kind, Reject, type Room } from "../src/index.ts";
import { testRoom } from "../src/testing/index.ts";
import { seeds } from "./seeded.ts";
import { workbench } from "./workbench.ts";

const birds = kind("bird", { life: 0, x: 0, y: 0, z: 0, tags: [] as number[] }, { position: ["x", "y", "z"] });

test("after any moves, undone or not, seenBy blends the positions that were stored after two ticks", () => {
  let blended = 0;
  for (const random of seeds(30)) {
    let lives = 0;
    let seen: unknown;
    const shuffle = (room: Room) => {
      for (let n = random.below(3); n > 0; n--) {
        const id = random.pick(["a", "b", "c"]);
        if (random.below(12) === 0) birds.remove(room, id);
        const bird = birds.get(room, id) ?? birds.spawn(room, id, { life: ++lives });
        bird[random.pick(["x", "y", "z"] as const)] = random.below(64);
      }
    };
    const game = defineGame({
      name: "g",
      version: 1,
      kinds: [birds],
      maxRewind: 600,
      hooks: () => ({
        commands: {
          shuffle(room) {
            shuffle(room);
            if (random.below(2) === 0) throw new Reject("undo");
          },
        },
        inputs: { aim: () => {} },
        tick(room) {
          shuffle(room);
          seen = [...birds.seenBy(room, "ann")];
          for (const [, then] of birds.seenBy(room, "ann")) then.tags.push(then.x++);
        },
      }),
    });
    const room = testRoom(game, { type: { tickRate: 8 } });
    const history = new Map([[room.tick, room.all("bird")]]);
    const ann = room.join("ann");
    let moment = 1;
    for (let n = 0; n < 60; n++) {
      history.set(room.tick, room.all("bird"));
      const behind = random.below(32) / 4;
      ann.seesBehind(behind * 125);
      ann.queue("shuffle");
      ann.input("aim");
      moment = Math.max(moment, room.tick - behind);
      room.step();
      const at = room.tick - Math.min(room.tick - moment, 4.8);
      const wanted = [...room.all("bird")].flatMap(([id, bird]) => {
        const [from, to] = [history.get(Math.floor(at))?.get(id), history.get(Math.ceil(at))?.get(id)];
        if (from?.life !== bird.life || !to) return [];
        if (from.x !== to.x) blended++;
        const blend = (axis: "x" | "y" | "z") => from[axis] + (to[axis] - from[axis]) * (at % 1);
        return [[id, { life: bird.life, x: blend("x"), y: blend("y"), z: blend("z"), tags: [] }]];
      });
      assert.deepEqual(seen, wanted, random.name);
    }
  }
  assert.ok(blended > 100, `only ${blended} positions were between two`);
});

test("all is an iterator that passes over what was removed, now or in earlier ticks", () => {
  const { run } = workbench(birds);
  const ids = (room: Room) => Array.from(birds.all(room), ([id]) => Number(id));
  let wanted = Array.from({ length: 40 }, (_, n) => n);
  run((room) => wanted.map((n) => birds.spawn(room, `${n}`)));
  for (let n = 0; n < 20; n++) {
    wanted = [...wanted.filter((other) => other !== 2 * n), 2 * n];
    run((room) => birds.remove(room, `${2 * n}`) && birds.spawn(room, `${2 * n}`));
    run((room) => assert.deepEqual(ids(room), wanted));
  }
  run((room) => {
    const walk = birds.all(room);
    const [first] = walk;
    assert.deepEqual([first?.[0], walk.next()], ["1", { done: true, value: undefined }]);
  });
});
