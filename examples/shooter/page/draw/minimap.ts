import { arenaSize, type Point, viewRadius, wallsBetween } from "../../common/arena.ts";
import { teamOf } from "../../common/step.ts";
import { fit } from "../dom.ts";
import type { Play } from "../motion.ts";
import { ring, teamColour } from "./paint.ts";

const walls = wallsBetween({ x: 0, y: 0 }, { x: arenaSize, y: arenaSize });

/** Shows all that the page knows: team-mates anywhere, and enemies only inside the circle of its view. */
export function drawMinimap(canvas: HTMLCanvasElement, { entities }: Play["view"], slot: number, centre: Point): void {
  const pen = fit(canvas);
  pen.setTransform(canvas.width / arenaSize, 0, 0, canvas.height / arenaSize, 0, 0);
  pen.clearRect(0, 0, arenaSize, arenaSize);
  pen.fillStyle = "#8f97ff38";
  for (const { left, top, right, bottom } of walls) pen.fillRect(left, top, right - left, bottom - top);
  ring(pen, centre, viewRadius, 22, "#8fb0ff90");
  pen.fillStyle = "#8fb0ff1c";
  pen.fill();

  const dot = (at: Point, size: number, colour: string) => ring(pen, at, size / 2, size, colour);
  for (const { id, kind, fields } of entities.values()) {
    if (kind === "beacon" && id !== `beacon/${slot}`) dot(fields, 50, teamColour(slot));
    if (kind !== "ship" || fields.hull <= 0) continue;
    if (teamOf(fields.slot) !== teamOf(slot)) dot(fields, 55, teamColour(fields.slot));
  }
  dot(centre, 75, "#ffffff");
}
