import type { AnyKind } from "../src/game.ts";
import { defineGame, Reject, type Room } from "../src/index.ts";
import { testRoom } from "../src/testing/index.ts";

/** A room in which a test runs its own code as a command. An error other than a rejection is thrown. */
export function workbench(...kinds: AnyKind[]) {
  let next: (room: Room) => unknown;
  const hooks = () => ({ commands: { run: (room: Room) => void next(room) } });
  const room = testRoom(defineGame({ name: "bench", version: 1, kinds, hooks }), { type: { tickRate: 0 } });
  const player = room.join("ann");
  const run = (code: typeof next) => {
    next = code;
    player.command("run");
  };
  const reject = (code: typeof next) => {
    const result = player.queue("run");
    next = (room) => {
      code(room);
      throw new Reject("undo");
    };
    room.step();
    if (result.rejection !== "undo") throw new Error(`the command gave ${result.rejection}`);
  };
  return { room, run, reject };
}
