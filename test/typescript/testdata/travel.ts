import { defineGame, kind } from "@roomd/game";

const notes = kind("note", { lines: [] as string[] });

export default defineGame({
  name: "travel",
  version: 1,
  kinds: [notes],
  hooks: () => ({
    created(room, params) {
      notes.spawn(room, "log", { lines: params ? [`made by a ${room.creator.scope} at depth ${params.depth}`] : [] });
    },
    joined(room, { reservation }) {
      if (!reservation?.from) return;
      notes.get(room, "log")?.lines.push(`came with ${reservation.payload.gold} gold`);
      room.sendCommand("report", { room: reservation.from.room }, reservation.payload.gold, { timeout: 60_000 });
    },
    left: (room, { actor }, reason) => notes.get(room, "log")?.lines.push(`${actor} ${reason}`),
    commands: {
      dig: (room, { actor }) => room.createRoom("dig", { type: room.type, params: { depth: 3 } }, { context: actor, timeout: 60_000 }),
    },
    roomCommands: {
      report(room, { body }) {
        notes.get(room, "log")?.lines.push(`heard of ${body} gold`);
        return "noted";
      },
    },
    replies: {
      dig(room, { context: actor, room: id, failure }) {
        if (failure) notes.get(room, "log")?.lines.push(failure.message);
        else room.move("enter", { room: id }, [{ actor, payload: { gold: 25 } }], { timeout: 60_000, hold: 120_000 });
      },
      enter: (room, { arrived, failure }) => notes.get(room, "log")?.lines.push(failure?.message ?? `${arrived} arrived`),
      report: (room, { answer, failure }) => notes.get(room, "log")?.lines.push(failure?.message ?? answer),
    },
  }),
});
