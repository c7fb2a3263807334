// Draws the field, and reads the player's movement input. The numbers are those of games/arena.
import type { Entity, Session } from "../../../../../../sdk/ts/src/index.ts";

const size = 1000;
const speed = 8;
const margin = 28;
/** How long a drawn position takes to catch up with most of a change. */
const easeMs = 45;
const longestLabel = 18;

interface Point {
  x: number;
  y: number;
}

const pointOf = (entity: Entity): Point => ({ x: Number(entity.fields.x), y: Number(entity.fields.y) });

export const playerId = (actor: string): string => `player/${actor}`;

// The classes hue-0 to hue-7 of arena.css have the same colours.
const hues = ["#7c8aff", "#ff7d8f", "#35c9a5", "#d58bff", "#4fc3f7", "#ff9d57", "#a5d65a", "#f48fd0"];

export function hueOf(session: Session, actor: string): number {
  const others = session.seats.filter((seat) => seat.actor !== session.actor);
  return (others.findIndex((seat) => seat.actor === actor) + 1) % hues.length;
}

const keys: Record<string, Point> = {
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
  KeyA: { x: -1, y: 0 },
  KeyD: { x: 1, y: 0 },
  KeyW: { x: 0, y: -1 },
  KeyS: { x: 0, y: 1 },
};

export class Field {
  private readonly canvas: HTMLCanvasElement;
  private readonly held = new Map<string, Point>();
  private pointer: Point | undefined;
  private drawn = new Map<string, Point>();
  private drawnAt = 0;

  constructor(canvas: HTMLCanvasElement) {
    this.canvas = canvas;
    addEventListener("keydown", (event) => {
      const direction = keys[event.code];
      if (!direction || event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey || event.altKey)
        return;
      event.preventDefault();
      this.held.set(event.code, direction);
    });
    addEventListener("keyup", (event) => this.held.delete(event.code));
    addEventListener("blur", () => this.held.clear());
    const point = (event: PointerEvent) => {
      const scale = (size + 2 * margin) / canvas.clientWidth;
      this.pointer = event.buttons
        ? { x: event.offsetX * scale - margin, y: event.offsetY * scale - margin }
        : undefined;
    };
    for (const name of ["pointerdown", "pointermove", "pointerup", "pointercancel"] as const)
      canvas.addEventListener(name, point);
    canvas.addEventListener("pointerdown", (event) => canvas.setPointerCapture(event.pointerId));
  }

  /** The body of the input "move". */
  move(session: Session): { dx: number; dy: number } {
    const me = session.view.entities.get(playerId(session.actor));
    const along = (axis: keyof Point) => {
      // Only part of the way, since the view is a tick or two behind and more would overshoot.
      const delta =
        this.pointer && me
          ? Math.trunc((this.pointer[axis] - pointOf(me)[axis]) / 6)
          : [...this.held.values()].reduce((sum, direction) => sum + direction[axis] * speed, 0);
      return Math.max(-speed, Math.min(speed, delta)) || 0;
    };
    return { dx: along("x"), dy: along("y") };
  }

  draw(session: Session | undefined, now: number): void {
    const pixels = Math.round(this.canvas.clientWidth * devicePixelRatio);
    if (this.canvas.width !== pixels) this.canvas.width = this.canvas.height = pixels;
    const pen = this.canvas.getContext("2d");
    if (!pen) return;
    const scale = pixels / (size + 2 * margin);
    pen.setTransform(scale, 0, 0, scale, margin * scale, margin * scale);
    pen.clearRect(-margin, -margin, size + 2 * margin, size + 2 * margin);
    pen.fillStyle = "#232842";
    for (let at = 0; at <= size; at += 100) {
      pen.fillRect(at - 1, 0, 2, size);
      pen.fillRect(0, at - 1, size, 2);
    }
    if (!session) return;
    for (const entity of session.view.entities.values()) {
      if (entity.kind !== "pickup") continue;
      disc(pen, pointOf(entity), 20, "#ffd25e2e");
      disc(pen, pointOf(entity), 10, "#ffd25e");
    }
    this.drawPlayers(pen, session, 1 - Math.exp((this.drawnAt - now) / easeMs));
    this.drawnAt = now;
  }

  private drawPlayers(pen: CanvasRenderingContext2D, session: Session, ease: number): void {
    const before = this.drawn;
    this.drawn = new Map();
    pen.font = `600 ${Math.max(22, (11 * size) / this.canvas.clientWidth)}px system-ui, sans-serif`;
    pen.textAlign = "center";
    for (const { actor, inGrace } of session.seats) {
      const entity = session.view.entities.get(playerId(actor));
      if (!entity) continue;
      const to = pointOf(entity);
      const from = before.get(actor) ?? to;
      const at = { x: from.x + (to.x - from.x) * ease, y: from.y + (to.y - from.y) * ease };
      this.drawn.set(actor, at);
      pen.globalAlpha = inGrace ? 0.4 : 1;
      if (actor === session.actor) disc(pen, at, 22, "#fff");
      disc(pen, at, 17, hues[hueOf(session, actor)] ?? "#fff");
      const letters = [...actor];
      const label = letters.length > longestLabel ? `${letters.slice(0, longestLabel).join("")}…` : actor;
      const half = pen.measureText(label).width / 2;
      pen.fillStyle = "#dfe3f5";
      pen.fillText(label, Math.max(half - 20, Math.min(size - half + 20, at.x)), at.y < 40 ? at.y + 46 : at.y - 31);
    }
    pen.globalAlpha = 1;
  }
}

function disc(pen: CanvasRenderingContext2D, at: Point, radius: number, colour: string): void {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.arc(at.x, at.y, radius, 0, 2 * Math.PI);
  pen.fill();
}
