// Players drop balls into a box. Rapier, a physics engine in WebAssembly, moves them.
import RAPIER from "@dimforge/rapier2d-compat";
import { defineGame, handler, kind, Reject } from "@roomd/game";
import * as v from "valibot";

// Hooks cannot wait, but the top level can.
await RAPIER.init();

const halfWidth = 5;
const dropHeight = 10;
const radius = 0.5;
const maxBalls = 100;

// The entities hold all that it takes to build the engine's world again.
const balls = kind("ball", { x: 0, y: dropHeight, vx: 0, vy: 0, spin: 0 });

function emptyBox(): RAPIER.World {
  const world = new RAPIER.World({ x: 0, y: -9.81 });
  world.createCollider(RAPIER.ColliderDesc.cuboid(halfWidth, 1).setTranslation(0, -1));
  for (const side of [-1, 1]) {
    world.createCollider(RAPIER.ColliderDesc.cuboid(1, 2 * dropHeight).setTranslation(side * (halfWidth + 1), 0));
  }
  return world;
}

export default defineGame({
  name: "physics",
  version: 1,
  kinds: [balls],
  types: [
    {
      tickRate: 30,
      capacity: 8,
      snapshotInterval: "500ms",
      grace: "30s",
      onGraceEnd: "release_seat",
      emptyTimeout: "1m",
      onDrain: "transfer",
      onLoss: "replace",
    },
  ],
  hooks() {
    const world = emptyBox();
    const bodies = new Map<string, RAPIER.RigidBody>();

    function addBody(id: string, ball: typeof balls.defaults): void {
      const body = world.createRigidBody(
        RAPIER.RigidBodyDesc.dynamic().setTranslation(ball.x, ball.y).setLinvel(ball.vx, ball.vy).setAngvel(ball.spin),
      );
      world.createCollider(RAPIER.ColliderDesc.ball(radius).setRestitution(0.3), body);
      bodies.set(id, body);
    }

    return {
      resumed(room) {
        for (const [id, ball] of balls.all(room)) addBody(id, ball);
      },
      commands: {
        drop: handler({
          body: v.object({ x: v.pipe(v.number(), v.minValue(radius - halfWidth), v.maxValue(halfWidth - radius)) }),
          run(room, { body }) {
            // A rejection undoes changes to entities, but not to the engine, so it comes first.
            if (balls.count(room) >= maxBalls) throw new Reject("the box is full");
            const id = `ball/${balls.count(room)}`;
            addBody(id, balls.spawn(room, id, { x: body.x }));
            return id;
          },
        }),
      },
      tick(room) {
        world.timestep = room.tickInterval / 1000;
        world.step();
        for (const [id, body] of bodies) {
          const [ball, place, speed] = [balls.get(room, id), body.translation(), body.linvel()];
          if (ball) Object.assign(ball, { x: place.x, y: place.y, vx: speed.x, vy: speed.y, spin: body.angvel() });
        }
      },
      // The garbage collector does not free WebAssembly's memory.
      dispose: () => world.free(),
    };
  },
});
