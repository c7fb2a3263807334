// Decides which effect goes with each thing that happens.
import { ahead, bearing, distance, type Point } from "../common/arena.ts";
import { shipRadius } from "../common/step.ts";
import { trace } from "../common/trace.ts";
import type { Camera } from "./camera.ts";
import { Effects } from "./draw/effects.ts";
import { cellColour, teamColour } from "./draw/paint.ts";
import type { Play, Scene, Shot } from "./motion.ts";
import { switches } from "./panel.ts";

export class Feedback {
  readonly effects = new Effects();
  /** The player's shots that the room has judged since a switch last changed, and those that hit. */
  fired = 0;
  hits = 0;
  readonly #camera: Camera;
  #scene: Scene | undefined;

  constructor(session: Play, slot: number, camera: Camera) {
    this.#camera = camera;
    for (const input of Object.values(switches)) input.addEventListener("change", () => (this.fired = this.hits = 0));
    session.watch("shot", {
      added: ({ fields }) => {
        if (fields.by === slot) this.#judged(fields);
      },
    });
    session.watch("cell", {
      removed: ({ fields }, why) => {
        if (why === "removed") this.effects.absorb(fields, this.#follow(this.#nearestTo(fields)), cellColour(fields));
      },
    });
  }

  /** Compares a scene with the one before it. */
  notice(scene: Scene): void {
    const before = this.#scene ?? scene;
    const { me, others } = scene;
    this.#scene = scene;
    // The prediction says that the ship has fired, a round trip before the room does.
    if (me.shots > before.me.shots) {
      this.effects.tracer(ahead(me, me.angle, shipRadius), trace(me, me.angle, others).end, teamColour(me.slot));
      this.#camera.shake += 3;
    }
    if (me.hull < before.me.hull) {
      this.effects.hurt();
      this.#camera.shake += 12;
    }
    for (const { id, fields } of scene.shots) if (!before.shots.some((old) => old.id === id)) this.#seen(fields);
    for (const ship of [me, ...others]) {
      const old = [before.me, ...before.others].find(({ slot }) => slot === ship.slot);
      if (!old || old.hull <= 0) continue;
      if (ship.hull <= 0) this.effects.explosion(ship, teamColour(ship.slot));
      else if (distance(old, ship) < 100) this.effects.wake(old, ship, teamColour(ship.slot));
    }
  }

  /** Shows another ship's shot. */
  #seen(shot: Shot["fields"]): void {
    const [shooter, victim] = [this.#ship(shot.by), this.#ship(shot.victim)];
    if (!shooter) return;
    // The victim has moved since the shooter saw it.
    const end = victim ? ahead(victim, bearing(victim, shooter), shipRadius / 2) : shot;
    this.effects.tracer(ahead(shooter, shooter.angle, shipRadius), end, teamColour(shot.by));
    if (shot.fatal && victim && victim === this.#scene?.me) {
      this.effects.label(victim, `Destroyed by ${this.#scene.names[shot.by]}`, teamColour(shot.by), 2000);
    }
  }

  /** Shows the room's verdict on one of the player's shots. */
  #judged(shot: Shot["fields"]): void {
    this.fired++;
    if (shot.victim >= 0) this.hits++;
    if (shot.harmed) this.effects.hitMarker(this.#follow(shot.victim));
    if (shot.fatal) this.effects.label(this.#ship(shot.victim) ?? shot, "+1", "#ffd166", 1200);
  }

  #ships() {
    return this.#scene ? [this.#scene.me, ...this.#scene.others] : [];
  }

  #ship(slot: number) {
    return this.#ships().find((ship) => ship.slot === slot);
  }

  #follow(slot: number): () => Point | undefined {
    return () => this.#ship(slot);
  }

  #nearestTo(point: Point): number {
    return this.#ships().sort((a, b) => distance(a, point) - distance(b, point))[0]?.slot ?? -1;
  }
}
