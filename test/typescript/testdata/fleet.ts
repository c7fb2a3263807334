import { defineGame, kind } from "@roomd/game";

const ships = kind(
  "ship",
  { owner: "", x: 0, y: 0, ammo: 7 },
  { position: ["x", "y"], owner: "owner", private: ["ammo"], precision: { x: 0.1 } },
);
const flags = kind("flag", { label: "first" });

export default defineGame({
  name: "fleet",
  version: 1,
  kinds: [ships, flags],
  hooks: () => ({
    created(room) {
      ships.spawn(room, "buoy", { x: 100 });
      ships.spawn(room, "near", { x: 103.14159 });
      ships.spawn(room, "far", { x: 120 });
      flags.spawn(room, "red", {}, { audience: { groups: ["red"] } });
      flags.spawn(room, "blue", {}, { audience: { groups: ["blue"] } });
    },
    joined(room, { actor }) {
      ships.spawn(room, actor, { owner: actor, x: 95.125 });
      room.look(actor, { from: "buoy", radius: 10 });
      room.setGroups(actor, ["red"]);
    },
    commands: {
      sink: (room) => ships.remove(room, "buoy"),
      launch: (room, { body }) => void ships.spawn(room, body, { x: 101 }),
      pid: () => process.pid,
    },
  }),
});
