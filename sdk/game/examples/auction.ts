// A sealed auction: each player sees only their own bid, and the highest wins when the time is up.
import { defineGame, handler, kind, Reject } from "@roomd/game";
import { z } from "zod";

const bids = kind("bid", { coins: 0, history: [] as number[] });

export default defineGame({
  name: "auction",
  version: 2,
  kinds: [bids],
  reads: { oldest: 1 },
  migrate(_from, state) {
    for (const { fields } of state.entities) {
      fields.coins = fields.amount;
      delete fields.amount;
    }
  },
  types: [
    {
      tickRate: 0,
      capacity: 8,
      durability: "seen",
      snapshotInterval: "1s",
      grace: "30s",
      onGraceEnd: "release_seat",
      emptyTimeout: "1m",
      onDrain: "transfer",
      onLoss: "replace",
    },
  ],
  hooks: () => ({
    created(room) {
      room.setTimer("hammer", 60_000);
    },
    joined(room, { actor }) {
      bids.remove(room, actor);
      bids.spawn(room, actor, {}, { audience: [actor] });
    },
    commands: {
      bid: handler({
        body: z.object({ coins: z.int().min(1).max(1000) }),
        run(room, { actor, body }) {
          const bid = bids.get(room, actor);
          if (!bid || body.coins <= bid.coins) throw new Reject("bid more than before");
          bid.coins = body.coins;
          return { bids: bid.history.push(body.coins) };
        },
      }),
    },
    timer(room) {
      const [best] = [...bids.all(room)].sort(([, a], [, b]) => b.coins - a.coins);
      if (best) room.emit("sold", { to: best[0], coins: best[1].coins });
      room.close({ winner: best?.[0] });
    },
  }),
});
