// step.ts, which the game and the page both import
export type Keys = { left: boolean; right: boolean; thrust: boolean };

export function step(ship: { x: number; y: number; angle: number }, keys: Keys, stepMs: number): void {
  ship.angle += ((keys.right ? 1 : 0) - (keys.left ? 1 : 0)) * 0.004 * stepMs;
  if (!keys.thrust) return;
  ship.x += Math.cos(ship.angle) * 0.2 * stepMs;
  ship.y += Math.sin(ship.angle) * 0.2 * stepMs;
}
