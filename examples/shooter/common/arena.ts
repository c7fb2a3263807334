// The map. The game and the page each build it from this code, so it is never sent.

export interface Point {
  readonly x: number;
  readonly y: number;
}

export interface Wall {
  readonly left: number;
  readonly top: number;
  readonly right: number;
  readonly bottom: number;
}

export const plotSize = 320;
const plots = 15;
export const arenaSize = plots * plotSize;
/** How far a player sees. The page zooms so that its corners are nearer than this. */
export const viewRadius = 1000;

export const clamp = (n: number, low: number, high: number) => Math.max(low, Math.min(high, n));
/** Math.hypot may differ between browsers in its last bit, and Math.sqrt may not. */
export const length = (x: number, y: number) => Math.sqrt(x * x + y * y);
export const distance = (a: Point, b: Point) => length(a.x - b.x, a.y - b.y);
export const bearing = (from: Point, to: Point) => Math.atan2(to.y - from.y, to.x - from.x);

export function ahead({ x, y }: Point, angle: number, by: number): Point {
  return { x: x + by * Math.cos(angle), y: y + by * Math.sin(angle) };
}

/** What may stand on a plot, as [left, top, width, height]. None is near an edge, so a ship can always pass. */
const layouts: [number, number, number, number][][] = [
  [],
  [],
  [],
  [[60, 140, 200, 40]],
  [[140, 60, 40, 200]],
  [[110, 110, 100, 100]],
  [[60, 60, 160, 40]],
  [[220, 100, 40, 160]],
  [
    [60, 60, 60, 60],
    [200, 200, 60, 60],
  ],
];

const wallsByPlot: Wall[][] = Array.from({ length: plots * plots }, (_, plot) => {
  const [x, y] = [(plot % plots) * plotSize, Math.floor(plot / plots) * plotSize];
  const hash = Math.imul((plot + 7) * (plot + 31), 0x9e3779b1) >>> 16;
  return (layouts[hash % layouts.length] ?? []).map(([left, top, width, height]) => {
    return { left: x + left, top: y + top, right: x + left + width, bottom: y + top + height };
  });
});

/** Returns the walls of every plot that the box with these corners touches. */
export function wallsBetween(a: Point, b: Point): Wall[] {
  const plotOf = (n: number) => clamp(Math.floor(n / plotSize), 0, plots - 1);
  const walls: Wall[] = [];
  for (let row = plotOf(Math.min(a.y, b.y)); row <= plotOf(Math.max(a.y, b.y)); row++) {
    for (let column = plotOf(Math.min(a.x, b.x)); column <= plotOf(Math.max(a.x, b.x)); column++) {
      walls.push(...(wallsByPlot[row * plots + column] ?? []));
    }
  }
  return walls;
}

export function nearestPoint(wall: Wall, { x, y }: Point): Point {
  return { x: clamp(x, wall.left, wall.right), y: clamp(y, wall.top, wall.bottom) };
}
