import { defineGame, kind, Reject } from "@roomd/game";

const players = kind("player", { team: 0, taps: 0, absent: false });

export default defineGame({
  name: "squads",
  version: 1,
  kinds: [players],
  types: [
    {
      tickRate: 0,
      capacity: 4,
      snapshotInterval: "1s",
      grace: "30s",
      onGraceEnd: "release_seat",
      emptyTimeout: "1m",
      onDrain: "transfer",
      onLoss: "replace",
    },
  ],
  hooks: () => ({
    joined(room, { actor, reservation }) {
      if (reservation?.from?.type !== "roomd.queue") throw new Reject("only the queue seats players");
      players.spawn(room, actor, { team: reservation.payload.team });
    },
    noShow: (room, { actor, payload }) => players.spawn(room, actor, { team: payload.team, absent: true }),
    commands: {
      tap(room, { actor }) {
        const me = players.get(room, actor);
        const all = [...players.all(room)];
        if (!me || all.length < 4) throw new Reject("wait for the others");
        if (++me.taps < 5) return;
        const winners = all.filter(([, { team, absent }]) => team === me.team && !absent).map(([id]) => id);
        for (const winner of winners) room.emit("won", winner);
        room.close(`${winners.join(" and ")} won`);
      },
    },
  }),
});
