// The game of docs/netcode.md.
import { type Command, defineGame, kind } from "@roomd/game";
import { type Keys, step } from "./step.ts";

const ships = kind(
  "ship",
  { owner: "", x: 0, y: 0, angle: 0, hits: 0 },
  { position: ["x", "y"], owner: "owner", precision: { x: 0.1, y: 0.1 } },
);

export default defineGame({
  name: "ships",
  version: 1,
  kinds: [ships],
  steppedInput: "move",
  hooks: () => ({
    joined(room, { actor }) {
      ships.spawn(room, `ship/${actor}`, { owner: actor });
      room.look(actor, { from: `ship/${actor}`, radius: 600 });
    },
    inputs: {
      move(room, { actor, body }: Command<Keys>) {
        const ship = ships.get(room, `ship/${actor}`);
        if (ship) step(ship, body, room.tickInterval);
      },
      fire(room, { actor, body: aim }: Command<{ x: number; y: number }>) {
        for (const [id, then] of ships.seenBy(room, actor)) {
          const target = ships.get(room, id);
          if (target && target.owner !== actor && Math.hypot(then.x - aim.x, then.y - aim.y) < 2) target.hits++;
        }
      },
    },
    left(room, { actor }) {
      ships.remove(room, `ship/${actor}`);
    },
  }),
});
