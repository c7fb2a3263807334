// A hunt in a large world: each player sees what is near, its own team's traps, and only its own arrows.
import { defineGame, kind } from "@roomd/game";

const hunters = kind(
  "hunter",
  { owner: "", x: 0, y: 0, arrows: 10 },
  { position: ["x", "y"], owner: "owner", private: ["arrows"], precision: { x: 0.1, y: 0.1 } },
);
const traps = kind("trap", { x: 0, y: 0 }, { position: ["x", "y"] });

export default defineGame({
  name: "hunt",
  version: 1,
  kinds: [hunters, traps],
  hooks: () => ({
    joined(room, { actor, spectator }) {
      if (spectator) return room.look(actor, { radius: Infinity });
      hunters.spawn(room, actor, { owner: actor, x: 1000 * hunters.count(room) });
      room.setGroups(actor, [hunters.count(room) % 2 ? "red" : "blue"]);
      return room.look(actor, { from: actor, radius: 1200 });
    },
    commands: {
      trap(room, { actor }) {
        const { x, y } = hunters.get(room, actor) ?? { x: 0, y: 0 };
        const audience = { groups: [...room.groups(actor), "spectators"] };
        traps.spawn(room, `trap/${actor}/${room.tick}`, { x, y }, { audience });
        room.sendTo(audience, "trap set");
      },
    },
  }),
});
