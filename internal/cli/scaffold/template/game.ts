import { type Command, defineGame, kind, Reject, type Room } from "@roomd/game";

const players = kind("player", { x: 0, y: 0, vx: 0, vy: 0, dx: 0, dy: 0, score: 0, dashAt: 0 });
const coins = kind("coin", { x: 0, y: 0 });
const thrust = 0.12; // change this and save, in the middle of a match

const anywhere = (room: Room) => ({ x: 5 + 90 * room.random(), y: 5 + 90 * room.random() });
// Trust nothing that a player sends.
const axis = (n: unknown) => (typeof n === "number" ? Math.max(-1, Math.min(1, n)) : 0);

export default defineGame({
  name: "coins",
  version: 1,
  kinds: [players, coins],
  types: [{
    tickRate: 30, capacity: 8, snapshotInterval: "500ms", grace: "20s", emptyTimeout: "1m",
    onGraceEnd: "release_seat", onDrain: "transfer", onLoss: "replace", guests: true,
  }],
  hooks: () => ({
    created(room) {
      for (let i = 0; i < 5; i++) coins.spawn(room, `coin/${i}`, anywhere(room));
    },
    joined: (room, { actor }) => players.spawn(room, actor, anywhere(room)),
    left: (room, { actor }) => players.remove(room, actor),
    inputs: {
      steer(room, { actor, body }: Command<{ dx: number; dy: number }>) {
        const me = players.get(room, actor);
        if (me) [me.dx, me.dy] = [axis(body?.dx), axis(body?.dy)];
      },
    },
    commands: {
      dash(room, { actor }) {
        const me = players.get(room, actor);
        if (!me || room.now < me.dashAt) throw new Reject("out of breath");
        [me.vx, me.vy, me.dashAt] = [4 * me.dx, 4 * me.dy, room.now + 2000];
      },
    },
    tick(room) {
      for (const [, p] of players.all(room)) {
        [p.vx, p.vy] = [0.94 * p.vx + thrust * p.dx, 0.94 * p.vy + thrust * p.dy]; // the floor is ice
        [p.x, p.y] = [(p.x + p.vx + 100) % 100, (p.y + p.vy + 100) % 100]; // and its edges wrap
        for (const [, other] of players.all(room)) {
          const gap = Math.hypot(p.x - other.x, p.y - other.y);
          if (gap > 0 && gap < 6) [p.vx, p.vy] = [(2 * (p.x - other.x)) / gap, (2 * (p.y - other.y)) / gap];
        }
        for (const [, coin] of coins.all(room)) {
          if (Math.hypot(p.x - coin.x, p.y - coin.y) > 4.5) continue;
          Object.assign(coin, anywhere(room));
          p.score++;
        }
      }
    },
  }),
});
