// What the game and its players share. netcode_player.go has the same in Go.
export const size = 1000;
const shipSpeed = 200;

export interface Move {
  dx: number;
  dy: number;
  /** Fired from where the ship is before this step. */
  shot?: { target: string; angle: number };
}

export function step(ship: { x: number; y: number }, { dx, dy }: Move, stepMs: number): void {
  const reach = (shipSpeed * stepMs) / 1000;
  ship.x = Math.min(size, Math.max(0, ship.x + dx * reach));
  ship.y = Math.min(size, Math.max(0, ship.y + dy * reach));
}
