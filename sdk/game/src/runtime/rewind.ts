import type { Layout } from "./layout.ts";
import type { LiveRoom } from "./live-room.ts";
import type { Plain } from "./plain.ts";

/** Yields copies of a kind's entities, each with the position that an actor had on screen. */
export function* seenBy(room: LiveRoom, layout: Layout, actor: string): Generator<[string, Plain], undefined> {
  const { records } = room.world.table(layout);
  const { places, names, traits } = layout;
  const lag = room.input?.actor === actor ? room.input.lag : (room.lags.get(actor) ?? 0);
  const moment = Math.max(room.tick - lag, 0);
  const tick = Math.floor(moment);
  for (let i = 0, count = records.length; i < count; i++) {
    const record = records[i];
    if (!record || record.removed) continue;
    const { id, live, shadows, trail } = record;
    if (lag === 0 || (traits.owner !== "" && live[traits.owner] === actor)) {
      yield [id, layout.copy(live)];
    } else if (record.reported && record.born <= tick) {
      const then = layout.copy(live);
      for (let axis = 0; axis < places.length; axis++) {
        const place = places[axis] as number;
        const saved = shadows[place] as number;
        const from = trail ? trail.after(tick, axis, saved) : saved;
        const to = trail && moment > tick ? trail.after(tick + 1, axis, saved) : from;
        then[names[place] as string] = from === to ? from : from + (to - from) * (moment - tick);
      }
      yield [id, then];
    }
  }
}
