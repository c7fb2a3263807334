// A town and its dungeons. Players come with the gold that a backend knows of, and carry it from room to room.
import { defineGame, kind, Reject } from "@roomd/game";

const heroes = kind("hero", { gold: 0, leaving: false });
const board = kind("board", { dungeons: 0 });

const policies = {
  tickRate: 0,
  snapshotInterval: "1s",
  grace: "30s",
  onGraceEnd: "release_seat",
  emptyTimeout: "1m",
  onDrain: "transfer",
  onLoss: "replace",
} as const;

export default defineGame({
  name: "realm",
  version: 1,
  kinds: [heroes, board],
  types: [
    { ...policies, name: "town", capacity: 100 },
    { ...policies, name: "dungeon", capacity: 4 },
  ],
  hooks: () => ({
    created(room) {
      board.spawn(room, "board", {});
      if (room.type === "dungeon") room.sendCommand("opened", { room: room.creator.subject });
    },
    profile: (_room, { actor, reservation }) => (reservation ? undefined : { backend: "accounts", body: { actor } }),
    joined(room, { actor, profile, reservation }) {
      heroes.spawn(room, `hero/${actor}`, { gold: (reservation?.payload ?? profile).gold });
    },
    left(room, { actor }) {
      heroes.remove(room, `hero/${actor}`);
    },
    commands: {
      buy(room, { actor }) {
        const hero = heroes.get(room, `hero/${actor}`);
        if (!hero || hero.leaving || hero.gold < 10) throw new Reject("a sword costs 10");
        hero.gold -= 10;
        room.call("sword", "accounts", { actor }, { context: { actor } });
      },
      descend(room, { actor }) {
        const hero = heroes.get(room, `hero/${actor}`);
        if (!hero || hero.leaving) throw new Reject("you are on your way");
        hero.leaving = true; // so that the gold is not spent here too
        room.move("descend", { type: "dungeon", reservedOnly: true }, [{ actor, payload: { gold: hero.gold } }]);
      },
    },
    replies: {
      sword(room, { context, failure }) {
        const hero = heroes.get(room, `hero/${context.actor}`);
        if (hero && failure && failure.code !== "timed_out") hero.gold += 10;
      },
      descend(room, { missing }) {
        for (const actor of missing) {
          const hero = heroes.get(room, `hero/${actor}`);
          if (hero) hero.leaving = false;
        }
      },
    },
    roomCommands: {
      opened(room, { from }) {
        const total = board.get(room, "board");
        if (total && from.type === "dungeon") total.dungeons++;
      },
    },
  }),
});
