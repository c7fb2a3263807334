import type { Point } from "../../common/arena.ts";
import { teamOf } from "../../common/step.ts";

export type Pen = CanvasRenderingContext2D;

export const teamColour = (slot: number) => (teamOf(slot) === "blue" ? "#3fd8ff" : "#ff5c7a");
export const cellColour = ({ repairs }: { repairs: boolean }) => (repairs ? "#6dffb0" : "#ffd166");

const glows = new Map<string, OffscreenCanvas>();

/** Draws a soft light from a cached picture, which is far cheaper than a canvas's shadowBlur. */
export function glow(pen: Pen, { x, y }: Point, radius: number, colour: string): void {
  let picture = glows.get(colour);
  if (!picture) {
    picture = new OffscreenCanvas(128, 128);
    const brush = picture.getContext("2d") as OffscreenCanvasRenderingContext2D;
    const fade = brush.createRadialGradient(64, 64, 0, 64, 64, 64);
    for (const [i, alpha] of ["c0", "58", "22", "09", "00"].entries()) fade.addColorStop(i / 4, colour + alpha);
    brush.fillStyle = fade;
    brush.fillRect(0, 0, 128, 128);
    glows.set(colour, picture);
  }
  pen.drawImage(picture, x - radius, y - radius, 2 * radius, 2 * radius);
}

export function line(pen: Pen, from: Point, to: Point, width: number, colour: string): void {
  pen.beginPath();
  pen.moveTo(from.x, from.y);
  pen.lineTo(to.x, to.y);
  stroke(pen, width, colour);
}

export function ring(pen: Pen, { x, y }: Point, radius: number, width: number, colour: string): void {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  stroke(pen, width, colour);
}

export function stroke(pen: Pen, width: number, colour: string): void {
  pen.lineWidth = width;
  pen.strokeStyle = colour;
  pen.stroke();
}

export function polygon(pen: Pen, points: readonly Point[], colour: string): void {
  pen.beginPath();
  for (const { x, y } of points) pen.lineTo(x, y);
  pen.closePath();
  pen.fillStyle = colour;
  pen.fill();
}

export function caption(pen: Pen, { x, y }: Point, text: string, size: number, colour: string): void {
  pen.font = `600 ${size}px system-ui, sans-serif`;
  pen.textAlign = "center";
  pen.fillStyle = colour;
  pen.fillText(text, x, y);
}

/** Returns the point at a share of the way from one to another, or beyond. */
export function between(from: Point, to: Point, share: number): Point {
  return { x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share };
}
