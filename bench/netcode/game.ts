// A shooting range. Each shot is judged twice: against where the shooter saw its target, and against where that is now.
import { defineGame, kind } from "@roomd/game";
import { type Move, size, step } from "./step.ts";

const targetCount = 8;
const targetRadius = 10;
const targetSpeed = 300;
/** A target takes a random heading after so many ticks. */
const [leastStraight, mostStraight] = [5, 15];

const placed = { position: ["x", "y"], precision: { x: 0.1, y: 0.1 } } as const;
const ships = kind("ship", { owner: "", x: 0, y: 0, shots: 0, hits: 0, plainHits: 0 }, { ...placed, owner: "owner" });
const targets = kind("target", { x: 0, y: 0 }, placed);

type Point = { x: number; y: number };

/** Whether a ray passes through a target. */
function hits(from: Point, angle: number, target: Point | undefined): boolean {
  if (!target) return false;
  const [dx, dy] = [target.x - from.x, target.y - from.y];
  const along = Math.max(0, dx * Math.cos(angle) + dy * Math.sin(angle));
  return Math.hypot(dx - along * Math.cos(angle), dy - along * Math.sin(angle)) <= targetRadius;
}

const bounce = (at: number) => size - Math.abs(size - Math.abs(at));

export default defineGame({
  name: "range",
  version: 1,
  kinds: [ships, targets],
  steppedInput: "move",
  types: [
    {
      tickRate: 20,
      capacity: 64,
      snapshotInterval: "1s",
      grace: "30s",
      onGraceEnd: "release_seat",
      emptyTimeout: "1m",
      onDrain: "transfer",
      onLoss: "replace",
    },
  ],
  hooks() {
    // The room's own random source takes no seed.
    let seed = 1;
    const random = () => {
      seed = (seed * 48271) % 2147483647;
      return seed / 2147483647;
    };
    const courses = new Map<string, { dx: number; dy: number; ticks: number }>();
    return {
      created(room) {
        for (let i = 0; i < targetCount; i++) targets.spawn(room, `target/${i}`, { x: size / 2, y: size / 2 });
      },
      joined(room, { actor }) {
        ships.spawn(room, `ship/${actor}`, { owner: actor, x: size / 2, y: size / 2, shots: 0, hits: 0, plainHits: 0 });
        room.look(actor, { radius: Infinity });
      },
      inputs: {
        move(room, { actor, body }: { actor: string; body: Move }) {
          const ship = ships.get(room, `ship/${actor}`);
          if (!ship) return;
          if (body.shot) {
            const { target, angle } = body.shot;
            ship.shots++;
            if (hits(ship, angle, new Map(targets.seenBy(room, actor)).get(target))) ship.hits++;
            if (hits(ship, angle, targets.get(room, target))) ship.plainHits++;
          }
          step(ship, body, room.tickInterval);
        },
      },
      tick(room) {
        const reach = (targetSpeed * room.tickInterval) / 1000;
        for (const [id, target] of targets.all(room)) {
          let course = courses.get(id);
          if (!course || --course.ticks === 0) {
            const heading = random() * 2 * Math.PI;
            const ticks = leastStraight + Math.floor(random() * (mostStraight - leastStraight + 1));
            course = { dx: reach * Math.cos(heading), dy: reach * Math.sin(heading), ticks };
            courses.set(id, course);
          }
          const [x, y] = [target.x + course.dx, target.y + course.dy];
          Object.assign(target, { x: bounce(x), y: bounce(y) });
          if (x < 0 || x > size) course.dx = -course.dx;
          if (y < 0 || y > size) course.dy = -course.dy;
        }
      },
    };
  },
});
