import { distance, length, type Point, viewRadius } from "../common/arena.ts";
import { fit } from "./dom.ts";

/** From the middle of the window to a corner. The rest of the view's radius is for the camera's lead and for lag. */
const cornerDistance = 0.76 * viewRadius;
/** The share of the way to the crosshair by which the camera leads the ship. */
const lead = 0.1;

export class Camera {
  readonly canvas: HTMLCanvasElement;
  x = 0;
  y = 0;
  /** In world units. It dies away by itself. */
  shake = 0;
  #followedAt = 0;

  constructor(canvas: HTMLCanvasElement) {
    this.canvas = canvas;
  }

  /** CSS pixels to a world unit. A window of any size sees equally far. */
  get zoom(): number {
    return Math.max(1, length(innerWidth, innerHeight)) / 2 / cornerDistance;
  }

  /** The corners of what is on the screen, with a margin. */
  corners(margin = 0): [Point, Point] {
    const [dx, dy] = [innerWidth / 2 / this.zoom + margin, innerHeight / 2 / this.zoom + margin];
    return [
      { x: this.x - dx, y: this.y - dy },
      { x: this.x + dx, y: this.y + dy },
    ];
  }

  toWorld({ x, y }: Point): Point {
    return { x: this.x + x / this.zoom, y: this.y + y / this.zoom };
  }

  follow(ship: Point, pointer: Point, now: number): void {
    const goal = { x: ship.x + (lead * pointer.x) / this.zoom, y: ship.y + (lead * pointer.y) / this.zoom };
    const kept = Math.exp((this.#followedAt - now) / 70);
    const behind = distance(this, goal) > 200 ? 0 : kept;
    this.x = goal.x + (this.x - goal.x) * behind;
    this.y = goal.y + (this.y - goal.y) * behind;
    this.shake *= kept;
    this.#followedAt = now;
  }

  /** Returns a pen that draws in world units. */
  pen(): CanvasRenderingContext2D {
    const pen = fit(this.canvas);
    const scale = this.zoom * devicePixelRatio;
    const jolt = () => this.shake * (Math.random() - 0.5);
    pen.setTransform(scale, 0, 0, scale, this.canvas.width / 2, this.canvas.height / 2);
    pen.translate(jolt() - this.x, jolt() - this.y);
    return pen;
  }
}
