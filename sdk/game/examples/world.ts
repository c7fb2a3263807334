// Players roam a world that is much larger than their view, and eat pellets, which come back elsewhere.
// It is bench/host/world.go in TypeScript.
import { defineGame, kind, type Room } from "@roomd/game";

const radius = 540;
const speed = 10;
const driftSpeed = 3;
const reach = 20;
const cellSize = 128;
/** The share of each axis, at each end, that players stay out of, so that no view is cut off by an edge. */
const border = 1 / 6;

const placed = { position: ["x", "y"], precision: { x: 0.1, y: 0.1 } } as const;
const players = kind("player", { x: 0, y: 0, score: 0 }, placed);
const pellets = kind("pellet", { x: 0, y: 0 }, placed);
const drifters = kind("drifter", { x: 0, y: 0 }, placed);

type Point = { x: number; y: number };

const square = (n: number) => n * n;
const clamp = (value: number, least: number, most: number) => Math.min(Math.max(value, least), most);
/** A client may send anything as a step. */
const toAxis = (step: unknown) => (typeof step === "number" ? clamp(step, -128, 127) || 0 : 0);

export default defineGame({
  name: "world",
  version: 1,
  kinds: [players, pellets, drifters],
  steppedInput: "move",
  types: [
    {
      tickRate: 20,
      capacity: 1000,
      snapshotInterval: "1s",
      grace: "30s",
      onGraceEnd: "release_seat",
      emptyTimeout: "1m",
      onDrain: "transfer",
      onLoss: "replace",
    },
  ],
  hooks() {
    let size = 0;
    let seed = 1;
    let columns = 0;
    /** The pellets, by where they lie. */
    let cells: Point[][] = [];
    let drifting: { at: Point; dx: number; dy: number }[] = [];

    function along(margin: number): number {
      seed = (seed * 48271) % 0x7fffffff;
      return (margin + (seed / 0x7fffffff) * (1 - 2 * margin)) * size;
    }
    const anywhere = (margin = 0) => ({ x: along(margin), y: along(margin) });
    const fenced = (coordinate: number) => clamp(coordinate, border * size, (1 - border) * size);
    const line = (coordinate: number) => Math.floor(clamp(coordinate, 0, size) / cellSize);
    const file = (pellet: Point) => cells[line(pellet.y) * columns + line(pellet.x)]?.push(pellet);

    function index(room: Room): void {
      size = Number(room.properties.size);
      columns = line(size) + 1;
      cells = Array.from({ length: columns ** 2 }, () => []);
      for (const [, pellet] of pellets.all(room)) file(pellet);
      drifting = Array.from(drifters.all(room), ([, at], i) => ({
        at,
        dx: driftSpeed * Math.cos(i),
        dy: driftSpeed * Math.sin(i),
      }));
    }

    function eat(player: Point & { score: number }): void {
      for (let row = line(player.y - reach); row <= line(player.y + reach); row++) {
        for (let column = line(player.x - reach); column <= line(player.x + reach); column++) {
          const cell = cells[row * columns + column] ?? [];
          for (let i = cell.length - 1; i >= 0; i--) {
            const pellet = cell[i];
            if (!pellet || square(pellet.x - player.x) + square(pellet.y - player.y) > reach * reach) continue;
            player.score++;
            cell.splice(i, 1);
            file(Object.assign(pellet, anywhere(border)));
          }
        }
      }
    }

    return {
      created(room, params) {
        size = params.size;
        room.setProperty("size", String(size));
        for (let i = 0; i < params.pellets; i++) pellets.spawn(room, `p${i.toString(36)}`, anywhere());
        for (let i = 0; i < params.drifters; i++) drifters.spawn(room, `d${i.toString(36)}`, anywhere());
        index(room);
      },
      resumed: index,
      joined(room, { actor }) {
        players.spawn(room, actor, anywhere(border));
        room.look(actor, { from: actor, radius });
      },
      left(room, { actor }) {
        players.remove(room, actor);
      },
      inputs: {
        move(room, { actor, body }) {
          const [player, dx, dy] = [players.get(room, actor), toAxis(body?.dx), toAxis(body?.dy)];
          if (!player) return;
          const scale = speed / Math.max(Math.sqrt(dx * dx + dy * dy), 100);
          player.x = fenced(player.x + dx * scale);
          player.y = fenced(player.y + dy * scale);
          eat(player);
        },
      },
      tick() {
        for (const { at, dx, dy } of drifting) {
          at.x = (at.x + dx + size) % size;
          at.y = (at.y + dy + size) % size;
        }
      },
    };
  },
});
