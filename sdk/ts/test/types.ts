// tsc checks this file, and nothing runs it.
import { defineGame, handler, kind, type Command as Request, type Schema } from "../../game/src/index.ts";
import type { Backend } from "../src/backend/index.ts";
import type { Change, Client, Command, Entity, EntityOf, EventOf, Session, Value, View } from "../src/index.ts";
import { interpolate, predict } from "../src/index.ts";
import { useEntities, useEntity, useSession } from "../src/react/index.ts";

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
const same = <A, B>(_: Same<A, B>) => {};
declare function schema<Input, Output = Input>(): Schema<Input, Output>;

const game = defineGame({
  name: "typed",
  version: 1,
  kinds: [
    kind("player", { x: 0, hand: [] as string[], target: null as { id: string } | null }),
    kind("map", { tiles: new Uint8Array() }),
  ],
  hooks: () => ({
    commands: {
      add: handler({ body: schema<{ n: number }>(), run: (_room, { body }) => ({ total: body.n }) }),
      discard: handler({ body: schema<string[]>(), run() {} }),
      pass: handler({ body: schema<null>(), run: () => true }),
      book: handler({ body: schema<string, Date>(), run: (_room, { body }) => body }),
      upload: handler({ body: schema<{ data: Uint8Array }>(), run() {} }),
      look: (room) => ({ bytes: room.blob, big: 1n, left: room.timerLeft("turn"), all: [room.timerLeft("turn")] }),
      left: (room) => room.timerLeft("turn"),
      echo: (_room, { body }) => body,
    },
    inputs: {
      move: handler({ body: schema<{ dx: number; run?: boolean }>(), run() {} }),
      aim(_room, _input: Request<number>) {},
    },
    backendCommands: {
      grant() {},
      gift: handler({ body: schema<{ coins: number }>(), run: (_room, { body }) => ({ left: body.coins }) }),
    },
  }),
});

export async function commands(client: Client<typeof game>) {
  const session = await client.joinOrCreate({ type: "typed" });
  const added = await session.command("add", { n: 1 }).answer();
  same<typeof added, { readonly total: number }>(true);
  session.command("discard", ["ace"] as const);
  session.command("pass");
  session.command("echo");
  session.command("echo", { anything: 1n });
  // @ts-expect-error: no such command
  session.command("subtract", { n: 1 });
  // @ts-expect-error: only a backend may send it
  session.command("grant");
  // @ts-expect-error: a field of the wrong type
  session.command("add", { n: "1" });
  // @ts-expect-error: a field too many
  session.command("add", { n: 1, m: 1 });
  // @ts-expect-error: no body
  session.command("add");
  // @ts-expect-error: the answer is no text, whatever it is assigned to
  const _text: string = await session.command("add", { n: 1 }).answer();
}

export async function backends(backend: Backend<typeof game>, untyped: Backend) {
  const gift = await backend.sendCommand("id", "gift", { coins: 1 }, { requestId: "first" });
  same<typeof gift, { readonly left: number }>(true);
  backend.sendCommand("id", "grant");
  backend.sendCommand("id", "grant", null, { requestId: "second" });
  // @ts-expect-error: only a player may send it
  backend.sendCommand("id", "add", { n: 1 });
  // @ts-expect-error: no body
  backend.sendCommand("id", "gift");
  // @ts-expect-error: a field of the wrong type
  backend.sendCommand("id", "gift", { coins: "1" });
  const entity = (await backend.snapshot("id")).entities.get("ann");
  if (entity?.kind === "player") same<typeof entity.fields.x, number>(true);
  const answer = await untyped.sendCommand("id", "any", new Date());
  same<typeof answer, Value>(true);
}

export function inputs(session: Session<typeof game>) {
  session.input("move", { dx: 1 });
  session.input("aim", 0.5);
  // @ts-expect-error: that is a command
  session.input("add", { n: 1 });
  // @ts-expect-error: a field is missing
  session.input("move", { run: true });
  // @ts-expect-error: a handler with no schema may still declare its body
  session.input("aim", "up");
}

export async function theWire(session: Session<typeof game>) {
  const [nothing, date, left, looked, echo] = [
    await session.command("discard", []).answer(),
    await session.command("book", "2030-01-01").answer(),
    await session.command("left").answer(),
    await session.command("look").answer(),
    await session.command("echo").answer(),
  ];
  same<typeof nothing, null>(true);
  same<typeof date, string>(true);
  same<typeof left, number | null>(true);
  same<typeof looked.bytes, string>(true);
  same<typeof looked.big, number | string>(true);
  same<typeof looked.left, number | undefined>(true);
  same<typeof looked.all, readonly (number | null)[]>(true);
  same<typeof echo, Value>(true);
  // @ts-expect-error: the game would get text, which its schema refuses
  session.command("upload", { data: new Uint8Array() });
}

export function entities(session: Session<typeof game>) {
  for (const entity of session.view.entities.values()) {
    // @ts-expect-error: only a player has it
    entity.fields.x;
    // @ts-expect-error: no such kind
    if (entity.kind === "coin") return;
    if (entity.kind === "player") {
      same<typeof entity, EntityOf<typeof game, "player">>(true);
      same<typeof entity.fields.hand, readonly string[]>(true);
      same<typeof entity.fields.target, { readonly id: string } | null>(true);
      // @ts-expect-error: a view never changes
      entity.fields.x = 1;
    } else {
      same<typeof entity.fields.tiles, string>(true);
    }
  }
  session.on("updated", ({ view, changes }) => {
    same<typeof view, View<typeof game>>(true);
    same<(typeof changes)[number]["entity"]["kind"], "player" | "map">(true);
  });
  session.on("*", (event) => event.type === "updated" && same<typeof event.view, View<typeof game>>(true));
}

export function codeForAnyGame(client: Client<typeof game>, session: Session<typeof game>): [Client, Session, View] {
  return [client, session, session.view];
}

export async function withNoGame(client: Client, name: string) {
  interface Total {
    value: number;
  }
  const session = await client.join("id");
  same<typeof session, Session>(true);
  same<View["entities"], ReadonlyMap<string, Entity>>(true);
  same<Change["entity"], Entity>(true);
  same<EventOf<"updated">["view"], View>(true);
  session.input(name);
  const command = session.command(name, new Date());
  same<typeof command, Command>(true);
  const [plain, chosen] = [await command.answer(), await command.answer<Total>()];
  same<typeof plain, Value>(true);
  same<typeof chosen, Total>(true);
  const _inferred: Total = await command.answer();
  const _parameters: Parameters<Session["command"]> = [name, 1];
  const _double: Pick<Session, "input"> = { input: (_name: string, _body?: unknown) => 1 };
}

export function watches(session: Session<typeof game>, untyped: Session) {
  session.watch("player", {
    added: (player) => player satisfies EntityOf<typeof game, "player">,
    changed: (_, before) => same<typeof before.fields.x, number>(true),
    removed: (_, why) => same<typeof why, "hidden" | "removed">(true),
  });
  // @ts-expect-error: no such kind
  session.watch("ship", {});
  untyped.watch("ship", { added: (ship) => same<typeof ship.fields, Entity["fields"]>(true) });
}

export function useHooks(client: Client<typeof game>, untyped: Session) {
  const { session } = useSession(client, { type: "typed" });
  const [players, map] = [useEntities(session, "player"), useEntity(session, "map", "map")];
  same<(typeof players)[number]["fields"]["x"], number>(true);
  same<NonNullable<typeof map>["fields"]["tiles"], string>(true);
  // @ts-expect-error: no such kind
  useEntities(session, "ship");
  useEntities(untyped, "ship") satisfies readonly Entity[];
}

export function motion(session: Session<typeof game>, untyped: Session) {
  const options = { id: "me", kind: "player", input: "move", read: () => ({ dx: 1 }) } as const;
  const me = predict(session, { ...options, step: (player, { dx }) => player.hand.push(`${dx}`), smooth: ["x"] });
  same<NonNullable<ReturnType<typeof me.fields>>["x"], number>(true);
  // @ts-expect-error: a list cannot be smoothed
  predict(session, { ...options, step() {}, smooth: ["hand"] });
  // @ts-expect-error: not the input's body
  predict(session, { ...options, read: () => ({ dx: "1" }), step() {} });
  // @ts-expect-error: the step of another kind
  predict(session, { ...options, step(_boat: { y: number }) {} });
  interpolate(session, { player: { linear: ["x"] } });
  // @ts-expect-error: no such field
  interpolate(session, { player: { linear: ["y"] } });
  // @ts-expect-error: no such kind
  interpolate(session, { boat: {} });

  const boat = predict(untyped, { ...options, step(_boat: { y: number }, _body: { dx: number }) {}, smooth: ["y"] });
  same<ReturnType<typeof boat.fields>, Readonly<{ y: number }> | undefined>(true);
  interpolate(untyped, { boat: { linear: ["y"] } });
}
