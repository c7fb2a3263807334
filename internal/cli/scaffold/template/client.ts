import { Client, type EntityOf, type Session } from "@roomd/client";
import type game from "./game.ts"; // only its type: players get none of its code

const canvas = document.querySelector("canvas") as HTMLCanvasElement;
const pen = canvas.getContext("2d") as CanvasRenderingContext2D;
const say = (text: string) => document.getElementById("status")?.replaceChildren(text);

// A tab keeps its name through a reload, and so its seat. A duplicate of it finds none stored, and is a new player.
const actor = sessionStorage.getItem("actor") ?? `guest-${Math.random().toString(36).slice(2, 6)}`;
sessionStorage.removeItem("actor");
addEventListener("pagehide", () => sessionStorage.setItem("actor", actor));

/** Only roomd dev gives tokens away. In production, ask your backend here. */
async function signIn(signal: AbortSignal): Promise<string> {
  const response = await fetch("/dev/guest", { method: "POST", body: JSON.stringify({ actor }), signal });
  if (!response.ok) throw new Error(`the sign-in answered ${response.status}`);
  return (await response.json()).token;
}

function disc(x: number, y: number, radius: number, colour: string): void {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fill();
}

function draw({ view, seats }: Session<typeof game>): void {
  pen.setTransform(10, 0, 0, 10, 0, 0);
  pen.clearRect(0, 0, 100, 100);
  pen.font = "2.4px system-ui";
  pen.textAlign = "center";
  const players: EntityOf<typeof game, "player">[] = [];
  for (const entity of view.entities.values()) {
    if (entity.kind === "player") players.push(entity);
    else disc(entity.fields.x, entity.fields.y, 1.5, "gold");
  }
  const rows = players.map(({ id, fields: { x, y, score, dashAt } }, place) => {
    const name = id === actor ? "you" : id;
    const colour = seats.some((seat) => seat.actor === id && seat.inGrace)
      ? "gray"
      : `hsl(${190 + 137 * place} 80% 68%)`;
    if (id === actor && view.timeMs >= dashAt) disc(x, y, 3.5, "white");
    disc(x, y, 3, colour);
    pen.fillText(name, x, y - 4.5);
    return Object.assign(document.createElement("li"), { textContent: `${name}: ${score}`, style: `color: ${colour}` });
  });
  document.getElementById("scores")?.replaceChildren(...rows);
}

function control(session: Session<typeof game>): void {
  const keys = new Set<string>();
  const held = (...codes: string[]) => Number(codes.some((code) => keys.has(code)));
  let pointer: { x: number; y: number } | undefined;

  const steer = () => {
    const me = session.view.entities.get(actor)?.fields;
    if (!me || !session.canSend) return;
    const dx = pointer ? pointer.x - me.x : held("ArrowRight", "KeyD") - held("ArrowLeft", "KeyA");
    const dy = pointer ? pointer.y - me.y : held("ArrowDown", "KeyS") - held("ArrowUp", "KeyW");
    const length = Math.max(1, Math.hypot(dx, dy));
    session.input("steer", { dx: dx / length, dy: dy / length });
  };
  const dash = () => session.canSend && session.command("dash");

  setInterval(steer, 1000 / 30);
  window.onkeydown = ({ code, repeat }) => {
    pointer = undefined;
    keys.add(code);
    if (code === "Space" && !repeat) dash();
  };
  window.onkeyup = ({ code }) => keys.delete(code);
  window.onblur = canvas.onpointerleave = () => {
    pointer = undefined;
    keys.clear();
  };
  canvas.onpointermove = ({ offsetX, offsetY }) => {
    pointer = { x: (100 * offsetX) / canvas.clientWidth, y: (100 * offsetY) / canvas.clientHeight };
  };
  canvas.onclick = dash;
}

const client = new Client<typeof game>({ addrs: [location.origin], tokenSource: signIn });
try {
  const session = await client.joinOrCreate({ type: "coins" });
  const playing = `${actor} is in room ${session.roomId}`;
  session.on("joined", () => say(playing));
  session.on("recovering", () => say("Reconnecting"));
  session.on("resumed", ({ cause }) => say(`${playing}, after a ${cause}`));
  session.on("ended", ({ error }) => say(`Game over: ${error.message}. Reload to play again.`));
  session.on("*", () => draw(session));
  control(session);
} catch (error) {
  say(`Cannot join: ${error}`);
}
