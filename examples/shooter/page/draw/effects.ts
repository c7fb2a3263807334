// Short animations, which only decorate.
import { ahead, bearing, distance, type Point } from "../../common/arena.ts";
import { between, caption, glow, line, type Pen, ring } from "./paint.ts";

/** Draws an effect at an age from 0 to 1. The pen fades as it ages. */
type Draw = (pen: Pen, age: number) => void;

/** A hidden tab draws nothing, and so lets none expire. */
const maxEffects = 2000;

export class Effects {
  #running: { from: number; ms: number; draw: Draw }[] = [];

  draw(pen: Pen): void {
    const now = performance.now();
    this.#running = this.#running.filter(({ from, ms }) => now < from + ms);
    pen.save();
    pen.globalCompositeOperation = "lighter";
    for (const { from, ms, draw } of this.#running) {
      const age = (now - from) / ms;
      pen.globalAlpha = 1 - age * age;
      draw(pen, age);
    }
    pen.restore();
  }

  tracer(from: Point, to: Point, colour: string): void {
    this.#add(260, (pen, age) => {
      const tail = between(from, to, age * age);
      line(pen, tail, to, 11 * (1 - age), `${colour}30`);
      line(pen, tail, to, 4.5 * (1 - age), colour);
      line(pen, tail, to, 1.6 * (1 - age), "#ffffff");
      glow(pen, to, 36, colour);
    });
    this.#add(90, (pen) => {
      glow(pen, from, 80, colour);
      glow(pen, from, 26, "#ffffff");
    });
    this.#sparks(to, 6, 55, colour, bearing(to, from), 2.2);
  }

  explosion(at: Point, colour: string): void {
    this.#add(700, (pen, age) => {
      glow(pen, at, 230, colour);
      glow(pen, at, 110 * (1 - age), "#ffd166");
      glow(pen, at, 60 * (1 - age), "#ffffff");
      ring(pen, at, 20 + 120 * Math.sqrt(age), 6 * (1 - age) ** 2, colour);
    });
    this.#sparks(at, 22, 190, colour);
    this.#sparks(at, 16, 130, "#ffd166");
  }

  wake(from: Point, to: Point, colour: string): void {
    if (distance(from, to) < 0.5) return;
    this.#add(520, (pen, age) => {
      pen.lineCap = "butt";
      line(pen, from, to, 11 * (1 - age), `${colour}38`);
    });
  }

  hitMarker(target: () => Point | undefined): void {
    this.#add(280, (pen, age) => {
      const at = target();
      if (!at) return;
      glow(pen, at, 44, "#ffffff");
      for (let angle = Math.PI / 4; angle < 2 * Math.PI; angle += Math.PI / 2) {
        line(pen, ahead(at, angle, 28 + 8 * age), ahead(at, angle, 40 + 8 * age), 3.5, "#ffffff");
      }
    });
  }

  /** Flies a pickup into the ship that took it, which has moved on by the time that the page hears. */
  absorb(from: Point, taker: () => Point | undefined, colour: string): void {
    this.#add(260, (pen, age) => {
      glow(pen, between(from, taker() ?? from, age), 34, colour);
      ring(pen, from, 8 + 20 * age, 2, colour);
    });
  }

  label({ x, y }: Point, text: string, colour: string, ms: number): void {
    this.#add(ms, (pen, age) => caption(pen, { x, y: y - 50 - 30 * age }, text, 26, colour));
  }

  hurt(): void {
    this.#add(250, (pen) => {
      pen.save();
      pen.resetTransform();
      pen.fillStyle = "#ff204018";
      pen.fillRect(0, 0, pen.canvas.width, pen.canvas.height);
      pen.restore();
    });
  }

  #sparks(at: Point, count: number, reach: number, colour: string, towards = 0, spread = 2 * Math.PI): void {
    for (let i = 0; i < count; i++) {
      const to = ahead(at, towards + spread * (Math.random() - 0.5), reach * (0.3 + 0.7 * Math.random()));
      this.#add(200 + 3 * reach, (pen, age) => {
        const head = 1 - (1 - age) ** 3;
        line(pen, between(at, to, Math.max(0, head - 0.3 * (1 - age))), between(at, to, head), 2, colour);
      });
    }
  }

  #add(ms: number, draw: Draw): void {
    if (this.#running.length < maxEffects) this.#running.push({ from: performance.now(), ms, draw });
  }
}
