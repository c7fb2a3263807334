// The page of docs/netcode.md.
import { interpolate, predict, type Session } from "../../src/index.ts";
import type game from "./game.ts";
import { type Keys, step } from "./step.ts";

type Draw = (id: string, ship: { x: number; y: number; angle: number }) => void;

export function play(session: Session<typeof game>, keys: Keys, draw: Draw) {
  const myId = `ship/${session.actor}`;
  const me = predict(session, {
    id: myId,
    kind: "ship",
    input: "move",
    read: () => keys,
    step,
    smooth: ["x", "y"],
    angles: ["angle"],
  });

  const others = interpolate(session, { ship: { linear: ["x", "y"], angles: ["angle"], teleport: 200 } });

  function render() {
    for (const [id, ship] of others.frame().entities) if (id !== myId) draw(id, ship.fields);
    const mine = me.fields();
    if (mine) draw(myId, mine);
  }

  return { me, others, render };
}
