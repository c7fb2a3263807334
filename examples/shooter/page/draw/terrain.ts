import { arenaSize, type Point, plotSize, type Wall, wallsBetween } from "../../common/arena.ts";
import type { Camera } from "../camera.ts";
import { between, glow, type Pen, polygon, ring, stroke } from "./paint.ts";

const tile = plotSize / 4;

export function drawFloor(pen: Pen, camera: Camera, light: Point): void {
  const [from, to] = camera.corners(40);
  pen.fillStyle = "#04060d";
  pen.fillRect(from.x, from.y, to.x - from.x, to.y - from.y);
  pen.fillStyle = "#0b1126";
  pen.fillRect(0, 0, arenaSize, arenaSize);
  glow(pen, light, 1100, "#2a4490");

  const first = (n: number) => Math.max(0, Math.floor(n / tile) * tile);
  pen.beginPath();
  for (let x = first(from.x); x < Math.min(to.x, arenaSize); x += tile) {
    for (let y = first(from.y); y < Math.min(to.y, arenaSize); y += tile) {
      pen.fillStyle = (x * 7 + y * 13 + (x * y) / tile) % (5 * tile) === 0 ? "#8fb0ff12" : "#8fb0ff08";
      pen.fillRect(x + 1.5, y + 1.5, tile - 3, tile - 3);
      if (x % plotSize !== 0 || y % plotSize !== 0) continue;
      pen.rect(x - 9, y, 18, 0);
      pen.rect(x, y - 9, 0, 18);
    }
  }
  stroke(pen, 2, "#8fb0ff50");
  for (const radius of [260, 290, 1100]) ring(pen, { x: arenaSize / 2, y: arenaSize / 2 }, radius, 4, "#8fb0ff1c");
  pen.beginPath();
  pen.rect(0, 0, arenaSize, arenaSize);
  stroke(pen, 22, "#8f7bff28");
  stroke(pen, 4, "#a99bff");
}

function cornersOf({ left, top, right, bottom }: Wall): Point[] {
  return [
    { x: left, y: top },
    { x: right, y: top },
    { x: right, y: bottom },
    { x: left, y: bottom },
  ];
}

/** Returns the edges that face a point, each as its two ends. */
function edgesFacing(wall: Wall, point: Point): [Point, Point][] {
  return cornersOf(wall).flatMap((a, i, all) => {
    const b = all[(i + 1) % 4] as Point;
    return (b.x - a.x) * (point.y - a.y) < (b.y - a.y) * (point.x - a.x) ? [[a, b]] : [];
  });
}

/** Darkens the ground that the player cannot shoot at. */
export function drawShadows(pen: Pen, camera: Camera, light: Point): void {
  pen.beginPath();
  for (const wall of wallsBetween(...camera.corners())) {
    for (const [a, b] of edgesFacing(wall, light)) {
      pen.moveTo(a.x, a.y);
      for (const { x, y } of [b, between(light, b, 50), between(light, a, 50)]) pen.lineTo(x, y);
      pen.closePath();
    }
  }
  pen.fillStyle = "#03050e80";
  pen.fill();
}

/** Each wall's top leans away from the camera, which makes it look tall. */
export function drawWalls(pen: Pen, camera: Camera): void {
  const raised = (point: Point) => between(camera, point, 1.04);
  for (const wall of wallsBetween(...camera.corners())) {
    for (const [a, b] of edgesFacing(wall, camera)) {
      polygon(pen, [a, b, raised(b), raised(a)], a.y === b.y ? "#34408a" : "#283273");
    }
    polygon(pen, cornersOf(wall).map(raised), "#151b42");
    stroke(pen, 8, "#8f8bff1c");
    stroke(pen, 1.8, "#8f97ff");
    const inset = { left: wall.left + 12, top: wall.top + 12, right: wall.right - 12, bottom: wall.bottom - 12 };
    polygon(pen, cornersOf(inset).map(raised), "#222a60");
  }
}
