// Plays the range with the TypeScript client, as netcode_player.go does with Go's, and prints each player's score as JSON.
// Its arguments are the router, the room and the seconds to play. TOKENS holds a token for each player.
import { setTimeout as sleep } from "node:timers/promises";
import { Client, interpolate, predict } from "../../sdk/ts/src/index.ts";
import type game from "./game.ts";
import { type Move, step } from "./step.ts";

const frameMs = 1000 / 60;
const [stepsPerShot, stepsPerTurn] = [4, 10];
const [router = "", room = "", seconds = ""] = process.argv.slice(2);

async function play(token: string, number: number) {
  const client = new Client<typeof game>({ addrs: [router], token });
  const session = await client.join(room);
  const others = interpolate(session, { target: { linear: ["x", "y"] } });
  let drawn: { id: string; x: number; y: number }[] = [];
  let steps = 0;

  const read = (): Move => {
    // Turns of the golden angle take the ship all over, and into the walls.
    const heading = 2.4 * (number + Math.floor(++steps / stepsPerTurn) ** 2);
    const move = { dx: Math.cos(heading), dy: Math.sin(heading) };
    const [ship, target] = [me.fields(), drawn[(steps / stepsPerShot) % drawn.length]];
    if (steps % stepsPerShot !== 0 || !ship || !target) return move;
    return { ...move, shot: { target: target.id, angle: Math.atan2(target.y - ship.y, target.x - ship.x) } };
  };
  const id = `ship/${session.actor}`;
  const me = predict(session, { id, kind: "ship", input: "move", read, step, smooth: ["x", "y"] });

  const rttsMs: number[] = [];
  for (const end = performance.now() + Number(seconds) * 1000; performance.now() < end; await sleep(frameMs)) {
    if (session.error) throw session.error;
    drawn = [];
    for (const entity of others.frame().entities.values()) {
      if (entity.kind === "target") drawn.push({ id: entity.id, ...entity.fields });
    }
    me.fields();
    if (session.rttMs) rttsMs.push(session.rttMs);
  }
  me.stop();
  const { shots, hits, plainHits } = me.fields() ?? {};
  client.close();
  const rttMs = rttsMs.reduce((sum, rtt) => sum + rtt) / rttsMs.length;
  return { shots, hits, plainHits, corrections: me.corrections, rttMs, delayMs: others.delayMs };
}

console.log(JSON.stringify(await Promise.all((process.env.TOKENS ?? "").split(" ").map(play))));
