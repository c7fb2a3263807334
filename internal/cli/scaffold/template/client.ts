import { Client, type EntityOf, type GuestStorage, type Session } from "@roomd/client";
import type game from "./game.ts"; // only its type: players get none of its code

const canvas = document.querySelector("canvas") as HTMLCanvasElement;
const pen = canvas.getContext("2d") as CanvasRenderingContext2D;
const say = (text: string) => document.getElementById("status")?.replaceChildren(text);

/** Keeps a guest for one tab, through a reload. A duplicate of the tab finds none stored, and is a new player. */
function tabStorage(): GuestStorage {
  let credential = sessionStorage.getItem("guest");
  sessionStorage.removeItem("guest");
  addEventListener("pagehide", () => sessionStorage.setItem("guest", credential ?? ""));
  return { getItem: () => credential, setItem: (_, value) => (credential = value) };
}

const nameOf = (actor: string) => actor.slice(0, 10); // a guest's actor is long

function disc(x: number, y: number, radius: number, colour: string): void {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fill();
}

function draw({ actor, view, seats }: Session<typeof game>): void {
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
    const name = id === actor ? "you" : nameOf(id);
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
    const me = session.view.entities.get(session.actor)?.fields;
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

// A browser is one guest, kept in localStorage. On your own machine each tab is one, so that you can play yourself.
const local = ["localhost", "127.0.0.1", "[::1]"].includes(location.hostname);
const client = Client.guest<typeof game>(location.origin, local ? { storage: tabStorage() } : {});
try {
  const session = await client.joinOrCreate({ type: "coins" });
  const playing = `${session.actor} is in room ${session.roomId}`;
  session.on("joined", () => say(playing));
  session.on("recovering", () => say("Reconnecting"));
  session.on("resumed", ({ cause }) => say(`${playing}, after a ${cause}`));
  session.on("ended", ({ error }) => say(`Game over: ${error.message}. Reload to play again.`));
  session.on("*", () => draw(session));
  control(session);
} catch (error) {
  say(`Cannot join: ${error}`);
}
