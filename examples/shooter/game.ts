import { defineGame, handler } from "@roomd/game";
import * as v from "valibot";
import { flyBots } from "./rules/bots.ts";
import { fadeShots, fly } from "./rules/combat.ts";
import { beacons, cells, match, minds, pilots, ships, shots } from "./rules/kinds.ts";
import { cellCount, collectCells, growCell } from "./rules/pickups.ts";
import { assign, launch, seat, slotOf, slots, updateBeacons } from "./rules/roster.ts";

const kinds = [ships, cells, shots, pilots, match, beacons, minds] as const;

const axis = v.pipe(v.number(), v.minValue(-1), v.maxValue(1));
const move = v.object({
  dx: axis,
  dy: axis,
  aimX: v.number(),
  aimY: v.number(),
  fire: v.boolean(),
  rewind: v.boolean(),
});
const named = v.object({ name: v.pipe(v.string(), v.trim(), v.regex(/^\P{C}{1,16}$/u)) });

export default defineGame({
  name: "shooter",
  version: 1,
  kinds,
  // The room applies one move a tick for each player, so sending more gives no speed and no shots.
  steppedInput: "move",
  // Enough for the page's slowest link, with its interpolation delay.
  maxRewind: 600,
  types: [
    {
      tickRate: 30,
      capacity: 24,
      guests: true,
      snapshotInterval: "250ms",
      grace: "15s",
      emptyTimeout: "30s",
      onGraceEnd: "release_seat",
      onDrain: "transfer",
      onLoss: "replace",
    },
  ],
  hooks: () => ({
    created(room) {
      match.spawn(room, "match");
      for (let slot = 0; slot < slots; slot++) assign(room, slot);
      for (let n = 0; n < cellCount; n++) growCell(room, n);
    },
    joined(room, { actor, payload }) {
      const given = v.safeParse(named, payload);
      seat(room, actor, given.success ? given.output.name : `Guest ${100 + room.randomInt(900)}`);
    },
    left(room, { actor }) {
      const slot = slotOf(room, actor);
      if (slot !== undefined) assign(room, slot);
    },
    inputs: {
      move: handler({
        body: move,
        run(room, { actor, body }) {
          const ship = ships.get(room, `ship/${slotOf(room, actor)}`);
          // Lag compensation is seenBy. A real game would always use it, and have no `rewind`.
          if (ship) fly(room, ship, body, () => (body.rewind ? ships.seenBy(room, actor) : ships.all(room)));
        },
      }),
    },
    // Each timer is named for a slot whose ship was destroyed.
    timer: (room, slot) => launch(room, Number(slot)),
    tick(room) {
      flyBots(room);
      fadeShots(room);
      growCell(room, room.tick % cellCount);
      collectCells(room);
      if (room.tick % 15 !== 1) return;
      updateBeacons(room);
      const totals = match.get(room, "match");
      if (totals) totals.entities = kinds.reduce((sum, kind) => sum + kind.count(room), 0);
    },
  }),
});
