// Turns the session into what to draw. With the switches taken out, it is one call each to predict and interpolate.
import { type EntityOf, interpolate, predict, type Session } from "@roomd/client";
import { type Move, type Ship, step } from "../common/step.ts";
import type game from "../game.ts";
import { switches } from "./panel.ts";

export type Play = Session<typeof game>;
export type Shot = EntityOf<typeof game, "shot">;

export interface Scene {
  me: Readonly<Ship>;
  /** Other ships, and their shots, as they were a moment ago. Their private fields are missing. */
  others: EntityOf<typeof game, "ship">["fields"][];
  shots: Shot[];
  cells: EntityOf<typeof game, "cell">["fields"][];
  /** By slot. */
  names: string[];
  tick: number;
}

const blend = (session: Play) => interpolate(session, { ship: { linear: ["x", "y"], angles: ["angle"] } });

export class Motion {
  readonly slot: number;
  readonly prediction;
  interpolation: ReturnType<typeof blend> | undefined;
  readonly #session: Play;

  constructor(session: Play, read: () => Move & { rewind: boolean }) {
    const mine = [...session.view.entities.values()].find(
      (e) => e.kind === "pilot" && e.fields.actor === session.actor,
    );
    if (mine?.kind !== "pilot") throw new Error("the room gave this player no ship");
    this.slot = mine.fields.slot;
    this.#session = session;
    // It also sends the moves, so it runs even while the switch hides what it predicts.
    this.prediction = predict(session, {
      id: `ship/${this.slot}`,
      kind: "ship",
      input: "move",
      read,
      step,
      smooth: ["x", "y"],
      angles: ["angle"],
    });
  }

  scene(): Scene | undefined {
    const { view } = this.#session;
    const confirmed = view.entities.get(`ship/${this.slot}`);
    if (confirmed?.kind !== "ship") return undefined;
    // An owner has every field, which the type of a view cannot know.
    const me = (switches.prediction.checked && this.prediction.fields()) || (confirmed.fields as Ship);

    if (switches.interpolation.checked) this.interpolation ??= blend(this.#session);
    else {
      this.interpolation?.stop();
      this.interpolation = undefined;
    }
    const past = this.interpolation?.frame() ?? view;
    const scene: Scene = { me, others: [], shots: [], cells: [], names: [], tick: past.tick };
    for (const entity of past.entities.values()) {
      if (entity.kind === "ship" && entity.fields.slot !== this.slot) scene.others.push(entity.fields);
      if (entity.kind === "shot" && entity.fields.by !== this.slot) scene.shots.push(entity);
    }
    for (const { kind, fields } of view.entities.values()) {
      if (kind === "cell") scene.cells.push(fields);
      if (kind === "pilot") scene.names[fields.slot] = fields.name;
    }
    return scene;
  }
}
