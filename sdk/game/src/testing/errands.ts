import type { Failure, FailureCode, Sender } from "../request.ts";
import type { Replied, Request } from "../runtime/messages.ts";
import type { Trip } from "./trips.ts";

/** One step of a room's request. */
export interface Ask {
  readonly id: string;
  readonly from: Sender;
  readonly request: Request;
  /** In a move, the seats are reserved, and the step is to wait until one of its places is settled. */
  readonly reserved: boolean;
}

export type Answer = Partial<Pick<Replied, "failure" | "room" | "answer" | "arrived" | "missing">>;

/** An answer, the cause of an error that may pass, or undefined while the far room has no answer yet. */
export type Tried = Answer | string | undefined;

export function failed(code: FailureCode, message: string): { failure: Failure } {
  return { failure: { code, message } };
}

export function actorsOf({ places }: Request): string[] {
  return places.map(({ actor }) => actor);
}

export function reserves({ kind }: Request): boolean {
  return kind === "reserve" || kind === "move";
}

/** Whether the step is only to find or create the request's room, whose id is stored before anything is done there. */
export function onlyFinds(request: Request): boolean {
  const { kind, to } = request;
  return to?.room === "" && kind !== "create" && !(reserves(request) && to.key === "");
}

/** In microseconds. */
const [firstRetry, lastRetry] = [50_000, 2_000_000];

interface Errand {
  readonly ask: Ask;
  readonly deadline: number;
  readonly done: (answer: Answer) => void;
  /** Of the next try. Infinity while one is under way. */
  due: number;
  pause: number;
  cause: string;
}

/** Steps that are tried until they have an answer or their time is up. Times are on the room's clock. */
export class Errands {
  readonly #list = new Set<Errand>();

  start(ask: Ask, deadline: number, done: Errand["done"]): void {
    this.#list.add({ ask, deadline, done, due: 0, pause: 0, cause: "" });
  }

  /** Gives up all but those that are to go on. */
  keep(goesOn: (ask: Ask) => boolean): void {
    for (const errand of this.#list) if (!goesOn(errand.ask)) this.#list.delete(errand);
  }

  deadline(): number {
    let next = Infinity;
    for (const { due, deadline } of this.#list) next = Math.min(next, deadline, due);
    return next;
  }

  /** Ends those whose time is up, and hands over the tries that are due. */
  due(clock: () => number): Trip[] {
    const trips: Trip[] = [];
    for (const errand of this.#list) {
      const { ask, deadline, due, cause } = errand;
      if (clock() >= deadline) {
        this.#finish(errand, failed("timed_out", `no answer came in time${cause && `: ${cause}`}`));
      } else if (clock() >= due) {
        errand.due = Infinity;
        trips.push({ ask, wanted: () => this.#list.has(errand), done: (tried) => this.#take(errand, tried, clock()) });
      }
    }
    return trips;
  }

  #take(errand: Errand, tried: NonNullable<Tried>, time: number): void {
    if (typeof tried !== "string") {
      this.#finish(errand, tried);
      return;
    }
    errand.pause = Math.min(Math.max(2 * errand.pause, firstRetry), lastRetry);
    Object.assign(errand, { due: time + errand.pause, cause: tried });
  }

  #finish(errand: Errand, answer: Answer): void {
    this.#list.delete(errand);
    errand.done(answer);
  }
}
