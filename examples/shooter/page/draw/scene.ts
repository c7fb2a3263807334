import { ahead, type Point } from "../../common/arena.ts";
import { fullHull, shipRadius } from "../../common/step.ts";
import type { Camera } from "../camera.ts";
import type { Scene } from "../motion.ts";
import type { Effects } from "./effects.ts";
import { caption, cellColour, glow, line, type Pen, polygon, ring, stroke, teamColour } from "./paint.ts";
import { drawFloor, drawShadows, drawWalls } from "./terrain.ts";

const shape = (...points: [number, number][]) => points.map(([x, y]) => ({ x, y }));
const mirrored = (...half: [number, number][]) => [...shape(...half), ...shape(...half.reverse()).map(flip)];
const flip = ({ x, y }: Point) => ({ x, y: -y });

const wings = mirrored([6, 7], [-6, 12], [10, 18], [-12, 22], [-20, 14], [-13, 6]);
const body = mirrored([27, 0], [6, 8], [-14, 7], [-17, 0]);
const cockpit = mirrored([15, 0], [3, 4], [-3, 0]);

export function drawScene(camera: Camera, scene: Scene, effects: Effects, pointer: Point, now: number): void {
  const pen = camera.pen();
  pen.lineJoin = "round";
  drawFloor(pen, camera, scene.me);
  drawShadows(pen, camera, scene.me);
  for (const cell of scene.cells) drawCell(pen, cell, now);
  drawWalls(pen, camera);
  const ships = [...scene.others, scene.me];
  for (const ship of ships) if (ship.hull <= 0) drawWreck(pen, ship);
  effects.draw(pen);
  for (const ship of ships) if (ship.hull > 0) drawShip(pen, ship, scene);
  drawCrosshair(pen, camera.toWorld(pointer));
}

function drawCell(pen: Pen, cell: Scene["cells"][number], now: number): void {
  const [{ x, y }, colour] = [cell, cellColour(cell)];
  const pulse = Math.sin(now / 300 + x);
  glow(pen, cell, 26 + 4 * pulse, colour);
  if (cell.repairs) {
    line(pen, { x: x - 8, y }, { x: x + 8, y }, 5, colour);
    line(pen, { x, y: y - 8 }, { x, y: y + 8 }, 5, colour);
  } else {
    polygon(pen, shape([x, y - 8], [x + 4.5 + pulse, y], [x, y + 8], [x - 4.5 - pulse, y]), colour);
  }
}

function drawHull(pen: Pen, { x, y, angle }: Point & { angle: number }, trim: string, fill: string): void {
  pen.save();
  pen.translate(x, y);
  pen.rotate(angle);
  polygon(pen, wings, "#0c1230");
  stroke(pen, 2.2, trim);
  polygon(pen, body, fill);
  polygon(pen, cockpit, "#0c1230");
  pen.restore();
}

function drawWreck(pen: Pen, ship: Scene["others"][number]): void {
  drawHull(pen, ship, "#4a5170", "#343a55");
  glow(pen, ship, 20 + 8 * Math.random(), "#ff9040");
}

function drawShip(pen: Pen, ship: Scene["others"][number], { me, names, tick }: Scene): void {
  const { x, y, angle, slot, hull } = ship;
  const [colour, mine] = [teamColour(slot), slot === me.slot];
  pen.globalAlpha = 0.55;
  glow(pen, ship, 75, colour);
  pen.globalAlpha = 1;
  glow(pen, ahead(ship, angle, -19), 15 + 4 * Math.random(), "#ffffff");
  drawHull(pen, ship, colour, mine ? "#ffffff" : colour);

  if (tick < ship.shieldUntil) ring(pen, ship, shipRadius + 11, 2.5, `${colour}b0`);
  if (!mine) caption(pen, { x, y: y - 43 }, names[slot] ?? "", 13, colour);
  if (hull === fullHull) return;
  const bar = (share: number, fill: string) =>
    line(pen, { x: x - 20, y: y - 35 }, { x: x - 20 + 40 * share, y: y - 35 }, 4, fill);
  bar(1, "#ffffff28");
  bar(hull / fullHull, colour);
}

function drawCrosshair(pen: Pen, at: Point): void {
  ring(pen, at, 10, 1.5, "#ffffffc0");
  for (let i = 0; i < 4; i++) line(pen, ahead(at, (i * Math.PI) / 2, 6), ahead(at, (i * Math.PI) / 2, 16), 1.5, "#fff");
}
