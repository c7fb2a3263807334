import type { Move } from "../common/step.ts";
import type { Camera } from "./camera.ts";

export class Controls {
  /** From the middle of the window, in CSS pixels. */
  pointer = { x: 120, y: 0 };
  readonly #camera: Camera;
  readonly #held = new Set<string>();
  /** Keeps a click that begins and ends between two steps. */
  #tapped = false;

  constructor(camera: Camera) {
    this.#camera = camera;
    const press = (code: string) => {
      this.#held.add(code);
      this.#tapped ||= code === "Mouse" || code === "Space";
    };
    addEventListener("keydown", ({ code }) => press(code));
    addEventListener("keyup", ({ code }) => this.#held.delete(code));
    camera.canvas.addEventListener("pointerdown", () => press("Mouse"));
    camera.canvas.addEventListener("contextmenu", (event) => event.preventDefault());
    addEventListener("pointerup", () => this.#held.delete("Mouse"));
    addEventListener("blur", () => this.#held.clear());
    addEventListener("pointermove", ({ clientX, clientY }) => {
      this.pointer = { x: clientX - innerWidth / 2, y: clientY - innerHeight / 2 };
    });
  }

  read(): Move {
    const held = (...codes: string[]) => Number(codes.some((code) => this.#held.has(code)));
    const aim = this.#camera.toWorld(this.pointer);
    const fire = this.#tapped || held("Mouse", "Space") === 1;
    this.#tapped = false;
    return {
      dx: held("KeyD", "ArrowRight") - held("KeyA", "ArrowLeft"),
      dy: held("KeyS", "ArrowDown") - held("KeyW", "ArrowUp"),
      aimX: Math.round(aim.x),
      aimY: Math.round(aim.y),
      fire,
    };
  }
}
