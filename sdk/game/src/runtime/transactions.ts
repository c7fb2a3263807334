import type { Definition } from "../game.ts";
import type { Hooks } from "../hooks.ts";
import { finished, makeHooks } from "./check.ts";
import { allowance, checkSize, cutReason, limits } from "./limits.ts";
import type { LiveRoom } from "./live-room.ts";
import type { Fault } from "./messages.ts";

const maxStack = 8 << 10;

/** Something that a game threw. The message is one line. */
export class Failure extends Error {
  constructor(hook: string, thrown: unknown) {
    super(cutReason(`game threw in ${hook}: ${textOf(thrown).replace(/\s+/g, " ")}`), { cause: thrown });
  }

  /** The stack of what was thrown. Mapping it to the source is slow, and a rejection has no need of it. */
  get trace(): string {
    return this.cause instanceof Error ? String(this.cause.stack).slice(0, maxStack) : "";
  }
}

function textOf(thrown: unknown): string {
  try {
    return String(thrown);
  } catch {
    return "a value that has no text";
  }
}

/** Runs a room's hooks so that what they did can be undone. */
export class Transactions {
  readonly room: LiveRoom;
  hooks: Hooks = {};
  /** Of the current turn. */
  faults: Fault[] = [];
  /** The hook that is running, or ran last. */
  hook = "hooks";
  /** The last attempt's hooks ran to their end, and left a state that is too large or cannot be stored. */
  unstorable = false;
  readonly #game: Definition;
  /** A hook has run since the entities were saved. */
  #unsaved = true;

  constructor(game: Definition, room: LiveRoom) {
    this.#game = game;
    this.room = room;
  }

  /** Notes that a hook is about to run, which may change any entity that the game holds. */
  enter(hook: string): void {
    this.hook = hook;
    this.#unsaved = true;
  }

  /** Runs a hook, if the game has it. */
  call<
    Name extends Exclude<
      keyof Hooks,
      "commands" | "backendCommands" | "roomCommands" | "replies" | "inputs" | "dispose"
    >,
  >(name: Name, ...args: Parameters<NonNullable<Hooks[Name]>>): unknown {
    const hook = this.hooks[name];
    if (!hook) return undefined;
    this.enter(name);
    return finished(name, Reflect.apply(hook, this.hooks, args));
  }

  /** Replaces the hooks with new ones. */
  make(): void {
    this.dispose();
    this.enter("hooks");
    this.hooks = makeHooks(this.#game);
  }

  dispose(): void {
    const { hooks } = this;
    this.hooks = {};
    try {
      finished("dispose", hooks.dispose?.());
    } catch (error) {
      console.error(error); // The hooks are gone either way.
    }
  }

  /** Makes the hooks anew after a failure: what they hold outside declared state may be half changed. */
  reset(): void {
    this.room.output.beginHook(0);
    this.make();
    this.call("resumed", this.room);
    this.runLeftForKicked();
  }

  /** Runs `left` for those kicked by the last hook, and by `left` itself. */
  runLeftForKicked(): void {
    for (let seat = this.room.kicked.shift(); seat; seat = this.room.kicked.shift()) {
      this.call("left", this.room, seat, "kicked");
      this.room.forget(seat.actor);
    }
  }

  save(): void {
    if (this.#unsaved) this.room.world.save(this.room.world.measure());
    this.#unsaved = false;
  }

  /** Runs hooks as one. If they throw or pass a limit, the room is left as it was, and the failure is returned. */
  attempt(forPlayer: boolean, run: () => void): Failure | undefined {
    this.save();
    const { room } = this;
    const { values, world, roster, viewers, output, restSize } = room;
    const { mark } = viewers;
    const seats = roster.mark;
    const { spent } = output;
    const timerEdits = room.timerEdits.length;
    this.unstorable = false;
    room.forPlayer = forPlayer;
    try {
      run();
      this.runLeftForKicked();
      if (this.#unsaved) {
        this.unstorable = true;
        const size = world.measure();
        const total = size + room.restSize;
        if (total > world.size + restSize && total > allowance(limits.state, forPlayer)) {
          checkSize("the room's declared state", total, limits.state);
        }
        world.save(size);
      }
      return undefined;
    } catch (thrown) {
      room.values = values;
      room.kicked = [];
      room.undoTimers(timerEdits);
      roster.undo(seats);
      viewers.undo(mark);
      output.rewind(spent);
      if (this.#unsaved) world.undo();
      return new Failure(this.hook, thrown);
    } finally {
      room.forPlayer = false;
      this.#unsaved = false;
    }
  }

  /** Reports a failure that has been undone as one sender's, and resets the hooks. */
  blame(actor: string, input: string, failure: Failure): void {
    this.faults.push({ actor, input, unreadable: false, cause: failure.message, stack: failure.trace });
    this.reset();
  }

  /** Reports whether this turn alone will get an actor kicked, so that no more of its frames need run. */
  failedOften(actor: string): boolean {
    return actor !== "" && this.faults.filter((fault) => fault.actor === actor).length >= limits.faults;
  }
}
