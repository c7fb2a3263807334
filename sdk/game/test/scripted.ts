// The game of test/scenarios, at the repository's root, which has its twin in Go. It is given the SDK, which is the
// source in this package's tests and the copy that roomd bundles in Go's.
import type { Unchecked } from "../src/hooks.ts";
import type * as SDK from "../src/index.ts";

type Operation = [name: string, ...args: Unchecked[]];

const scriptSchema: SDK.Schema<Operation[]> = {
  "~standard": {
    validate: (value) => (Array.isArray(value) ? { value } : { issues: [{ message: "is not a script" }] }),
  },
};

export const freshThing = { n: 0, text: "", tags: [] as string[], bag: {} as Record<string, number>, at: { x: 0 } };

const [encoder, decoder] = [new TextEncoder(), new TextDecoder()];

function renaming(was: string, now: string) {
  return (from: number, state: SDK.RawState) => {
    for (const entity of state.entities) if (entity.kind === "score") entity.fields = { [now]: entity.fields[was] };
    const blob = decoder.decode(state.blob);
    if (blob === "stuck") throw new Error("the blob is stuck");
    state.blob = encoder.encode(`${blob} from ${from}`);
    state.entities.push({ id: `from-${from}`, kind: "thing", fields: {}, audience: ["ann"] });
  };
}

export function buildsOn({ defineGame, kind, Reject, RoomFull }: typeof SDK): Record<string, SDK.Game<Unchecked>> {
  const things = kind("thing", freshThing);
  const notes = kind("note", { lines: [] as string[] });
  const ships = kind(
    "ship",
    { owner: "", x: 0, y: 0, ammo: 0 },
    { position: ["x", "y"], owner: "owner", private: ["ammo"], precision: { x: 0.1, y: 0.5 } },
  );
  const hidden = { audience: [] };

  /** The operations that change the room, or read it. */
  function operations(room: SDK.Room): Record<string, (...args: Unchecked[]) => unknown> {
    const change =
      (how: (thing: typeof freshThing, ...args: Unchecked[]) => unknown) =>
      (id: string, ...args: unknown[]) => {
        const thing = things.get(room, id);
        return thing && how(thing, ...args);
      };
    const refit = (id: string, fields: Partial<typeof ships.defaults>) =>
      void Object.assign(ships.get(room, id) ?? {}, fields);
    const readers: Record<string, (name: string) => unknown> = {
      room: () => [
        room.id,
        room.type,
        room.creator.scope,
        room.creator.subject,
        room.durability,
        room.tickInterval,
        room.lostWrites,
      ],
      clock: () => [room.tick, Math.floor(room.now)],
      values: () => [room.properties, room.locked, decoder.decode(room.blob)],
      timer: (name) => room.timerLeft(name) ?? false,
      groups: (actor) => room.groups(actor),
      count: () => things.count(room),
      things: () => Array.from(things.all(room), ([id]) => id),
      seats: () =>
        room.seats.map((seat) => words(seat.actor, seat.spectator && "spectator", seat.inGrace && "in grace")),
    };
    return {
      spawn: (id, audience = "everyone") => void things.spawn(room, id, {}, { audience }),
      note: (id) => void notes.spawn(room, id, {}, hidden),
      remove: (id) => things.remove(room, id),
      show: (id, audience = "everyone") => things.setAudience(room, id, audience),
      add: change((thing, n) => (thing.n += n)),
      move: change((thing, x) => void Object.assign(thing.at, { x })),
      text: change((thing, text) => void Object.assign(thing, { text })),
      tag: change((thing, tag) => void thing.tags.push(tag)),
      put: change((thing, key, n) => {
        const entries = Object.entries({ ...thing.bag, [key]: n }).filter(([, count]) => count !== 0);
        // Go's maps have no order, so a change of order alone must not come about.
        thing.bag = Object.fromEntries(entries.sort()) as typeof thing.bag;
      }),
      ship(id, x, y, audience = "everyone") {
        ships.remove(room, id);
        ships.spawn(room, id, { x, y }, { audience });
      },
      fly: (id, x, y) => refit(id, { x, y }),
      give: (id, owner, ammo) => refit(id, { owner, ammo }),
      sink: (id) => ships.remove(room, id),
      look: (actor, from, radius) =>
        void room.look(actor, from === "everywhere" ? { radius: Infinity } : from ? { from, radius } : null),
      groups: (actor, groups) => void room.setGroups(actor, groups),
      aim(actor) {
        const seen = Array.from(ships.seenBy(room, actor), ([id, { x, y }]) => [id, x, y]);
        room.send(actor, "saw", seen);
      },
      sendTo: (audience, name, body) => room.sendTo(audience, name, body),
      timer: (name, after) => room.setTimer(name, after),
      cancel: (name) => room.cancelTimer(name),
      send: (actor, name, body) => room.send(actor, name, body),
      broadcast: (name, body) => room.broadcast(name, body),
      emit: (name, body) => room.emit(name, body),
      kick: (actor, reason) => room.kick(actor, reason),
      property: (name, value) => room.setProperty(name, value),
      unset: (name) => room.deleteProperty(name),
      lock: (locked) => void Object.assign(room, { locked }),
      blob: (text) => void Object.assign(room, { blob: encoder.encode(text) }),
      save: () => room.saveNow(),
      close: (result) => room.close(result),
      read: (what, name) => readers[what]?.(name),
      answer: (value) => value,
      nest: (levels) => JSON.parse(`${"[".repeat(levels)}0${"]".repeat(levels)}`),
      reject: (reason) => fail(new Reject(reason)),
      full: () => fail(new RoomFull()),
      throw: () => fail(new Error("scripted failure")),
    };
  }

  function hooks(score: SDK.Kind<string, object>): SDK.Hooks {
    let counted = 0;
    let known: ReturnType<typeof operations> | undefined;

    function run(room: SDK.Room, actor: string, [name, ...args]: Operation, i = 0): unknown {
      known ??= operations(room);
      if (name === "count") return ++counted;
      if (name === "on") {
        notes.remove(room, `on/${args[0]}`);
        notes.spawn(room, `on/${args[0]}`, { lines: [JSON.stringify(args.slice(1))] }, hidden);
      } else if (name === "repeat") {
        for (let n = 0; n < args[0]; n++) run(room, actor, args[1], n);
      } else {
        if (name === "ask") return ask(room, args[0], args[1], args[2], (arg) => expand(arg, actor, i));
        const operation = known[name] ?? fail(new Error(`there is no operation ${name}`));
        return operation(...args.map((arg) => expand(arg, actor, i)));
      }
      return undefined;
    }

    function runScript(room: SDK.Room, actor: string, script: Operation[] = []): unknown[] | undefined {
      const values = script.map((operation) => run(room, actor, operation)).filter((value) => value !== undefined);
      return values.length > 0 ? values : undefined;
    }

    function runHook(room: SDK.Room, name: string, actor = "") {
      return runScript(room, actor, JSON.parse(notes.get(room, `on/${name}`)?.lines[0] ?? "[]"));
    }

    /** Logs a call, and runs the hook's script. */
    function hook(room: SDK.Room, name: string, actor = "", ...rest: unknown[]) {
      notes.get(room, "log")?.lines.push(words(name, actor, ...rest));
      return runHook(room, name, actor);
    }

    const scripted: SDK.Handlers[string] = {
      body: scriptSchema,
      run: (room, { actor, body }) => runScript(room, actor, body),
    };
    function replied(room: SDK.Room, { name, id, failure, context, answer, arrived, missing, ...reply }: SDK.Reply) {
      const parts = {
        room: reply.room,
        context: JSON.stringify(context),
        answer: JSON.stringify(answer),
        arrived: arrived.join(),
        missing: missing.join(),
      };
      const rest = Object.entries(parts).map(([label, text]) => labelled(label, text));
      hook(room, "reply", "", name, id, failure?.code, failure?.code === "refused" && failure.message, ...rest);
    }
    return {
      created(room, params) {
        score.spawn(room, "score", {}, hidden);
        notes.spawn(room, "log", {}, hidden);
        runScript(room, "", params);
      },
      resumed: (room) => hook(room, "resumed"),
      admit: (room, { actor }) => runHook(room, "admit", actor),
      joined(room, { actor, spectator, reserved, awaited, claims, payload, reservation, profile }) {
        const flags = [spectator && "spectator", reserved && "reserved", awaited > 0 && `awaited=${awaited}`];
        hook(
          room,
          "joined",
          actor,
          ...flags,
          claims.role,
          payload,
          described(reservation),
          labelled("profile", JSON.stringify(profile)),
        );
      },
      left: (room, seat, reason) => hook(room, "left", seat.actor, reason, seat.spectator && "spectator"),
      graceStarted: (room, actor, deadline) => hook(room, "graceStarted", actor, `${Math.floor(deadline)}`),
      graceEnded: (room, actor, returned) => hook(room, "graceEnded", actor, returned && "returned"),
      commands: { do: scripted },
      backendCommands: { do: scripted },
      roomCommands: {
        do: {
          body: scriptSchema,
          run(room, { from, body }) {
            hook(room, "roomCommand", "", from.room, from.type);
            return runScript(room, "", body);
          },
        },
      },
      replies: { do: replied, go: replied },
      noShow: (room, held) => hook(room, "noShow", held.actor, described(held)),
      profile(room, { actor }) {
        runHook(room, "profile", actor);
        const backend = room.properties.profiles;
        return backend ? { backend, body: actor, timeout: 2000 } : undefined;
      },
      inputs: { do: scripted, step: scripted },
      timer: (room, name) => hook(room, "timer", "", name),
      notice: (room, { action, reason, deadline }) =>
        hook(room, "notice", "", action, reason, `${Math.floor(deadline)}`),
      tick: (room) => runHook(room, "tick"),
      closing: (room, reason) => hook(room, "closing", "", reason),
    };
  }

  function build(defaults: object, versions: Pick<SDK.Definition, "version" | "reads" | "migrate">): SDK.Game {
    const score = kind("score", defaults);
    const pace = { steppedInput: "step", maxRewind: 400 };
    return defineGame({
      name: "scripted",
      ...versions,
      ...pace,
      kinds: [things, notes, ships, score],
      hooks: () => hooks(score),
    });
  }

  return {
    first: build({ points: 7 }, { version: 1, reads: { newest: 2 }, migrate: renaming("total", "points") }),
    wider: build({ points: 0, bonus: 0 }, { version: 1 }),
    renamed: build({ total: 0 }, { version: 1 }),
    second: build({ total: 0 }, { version: 2, reads: { oldest: 1 }, migrate: renaming("points", "total") }),
    careless: build({ total: 0 }, { version: 2, reads: { oldest: 1 } }),
    distant: build({ points: 0 }, { version: 3 }),
  };
}

function ask(room: SDK.Room, kind: string, name: string, asked: Unchecked, expand: (arg: unknown) => Unchecked) {
  const { to, backend, body, context, actors = [], payloads = {}, ...rest } = asked;
  const options = { ...rest, context: expand(context) };
  const places = actors.map((actor: string) =>
    actor in payloads ? { actor: expand(actor), payload: payloads[actor] } : expand(actor),
  );
  const kinds: Record<string, () => string> = {
    create: () => room.createRoom(name, to, options),
    reserve: () => room.reserve(name, to, places, options),
    move: () => room.move(name, to, places, options),
    command: () => room.sendCommand(name, to, typeof body === "string" ? expand(body) : body, options),
    call: () => room.call(name, backend, expand(body), options),
    watch: () => room.watch(name, to, expand(actors), options),
  };
  return kinds[kind]?.();
}

function labelled(label: string, text: string | undefined): string {
  return text ? `${label}=${text}` : "";
}

function described(held: SDK.Reservation | undefined): string {
  return held?.from
    ? words(`from=${held.from.room},${held.from.type}`, labelled("with", JSON.stringify(held.payload)))
    : "";
}

function fail(error: Error): never {
  throw error;
}

/** Joins those that are set. */
export function words(...all: unknown[]): string {
  return all.filter(Boolean).join(" ");
}

function expand(arg: unknown, actor: string, i: number): unknown {
  if (Array.isArray(arg)) return arg.map((part) => expand(part, actor, i));
  if (typeof arg !== "string") return arg;
  return /^\$\d+$/.test(arg) ? "x".repeat(Number(arg.slice(1))) : arg.replace("$actor", actor).replace("$i", `${i}`);
}
