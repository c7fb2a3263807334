// Up to 8 players run about a square field, and score by collecting pickups. It is games/arena in TypeScript.
import { defineGame, kind, type Room } from "@roomd/game";

const size = 1000;
/** The most that a player moves along each axis in one tick. */
const speed = 8;
/** How near, on both axes, a player must be to collect a pickup. */
const reach = 16;
const pickupCount = 5;

const players = kind("player", { x: 0, y: 0, score: 0 });
const pickups = kind("pickup", { x: 0, y: 0 });

const anywhere = (room: Room) => ({ x: room.randomInt(size + 1), y: room.randomInt(size + 1) });
const clamp = (value: number, least: number, most: number) => Math.min(Math.max(value, least), most);
/** A client may send anything as a step. */
const toSpeed = (step: unknown) => (typeof step === "number" ? clamp(Math.trunc(step), -speed, speed) : 0);

function walk(room: Room, actor: string, dx: number, dy: number): void {
  const player = players.get(room, `player/${actor}`);
  if (!player) return;
  player.x = clamp(player.x + toSpeed(dx), 0, size);
  player.y = clamp(player.y + toSpeed(dy), 0, size);
  for (const [, pickup] of pickups.all(room)) {
    if (Math.max(Math.abs(player.x - pickup.x), Math.abs(player.y - pickup.y)) <= reach) {
      player.score++;
      Object.assign(pickup, anywhere(room));
    }
  }
}

export default defineGame({
  name: "arena",
  version: 1,
  kinds: [players, pickups],
  types: [
    {
      tickRate: 30,
      capacity: 8,
      snapshotInterval: "1s",
      grace: "30s",
      onGraceEnd: "release_seat",
      emptyTimeout: "1m",
      onDrain: "transfer",
      onLoss: "replace",
    },
  ],
  hooks() {
    // A player's moves in one tick add up, and the sum is held to the top speed. One player's inputs come together.
    let moves: { actor: string; dx: number; dy: number }[] = [];
    return {
      created(room) {
        for (let i = 0; i < pickupCount; i++) pickups.spawn(room, `pickup/${i}`, anywhere(room));
      },
      joined(room, { actor, spectator }) {
        if (!spectator) players.spawn(room, `player/${actor}`, anywhere(room));
      },
      left(room, { actor }) {
        players.remove(room, `player/${actor}`);
      },
      inputs: {
        move(_room, { actor, body }) {
          const [last, dx, dy] = [moves.at(-1), toSpeed(body?.dx), toSpeed(body?.dy)];
          if (last?.actor === actor) Object.assign(last, { dx: last.dx + dx, dy: last.dy + dy });
          else moves.push({ actor, dx, dy });
        },
      },
      tick(room) {
        for (const { actor, dx, dy } of moves) walk(room, actor, dx, dy);
        moves = [];
      },
    };
  },
});
