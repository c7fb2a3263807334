import type { Contract, Game } from "../game.ts";
import type { Duration } from "../room-type.ts";
import { noBytes } from "../runtime/bytes.ts";
import { checkGame } from "../runtime/check.ts";
import { checkProperties, checkText } from "../runtime/limits.ts";
import type { Backend } from "./backend.ts";
import { clientLimits, encodeSent, Refusal } from "./calls.ts";
import { declaredOf, micros, second } from "./declared.ts";
import type { Driver } from "./driver.ts";
import { readExport } from "./export.ts";
import { newState } from "./model.ts";
import { type Options, TestRoom } from "./room.ts";
import { Router } from "./router.ts";

/** Makes a cluster with no rooms yet, in which the room types of all these games are declared. */
export function testCluster<C extends Contract>(game: Game<C>, ...others: Game[]): TestCluster<C> {
  return new TestCluster([game, ...others]);
}

/**
 * Creates a room in a cluster of its own, and runs its first tick. It throws a Refusal if the game refuses the parameters.
 * If `created` calls a backend, begin with `testCluster`, and give it the backend first.
 */
export function testRoom<C extends Contract>(game: Game<C>, options: Options = {}): TestRoom<C> {
  return testCluster(game).create(game, options);
}

/**
 * Resumes a room from the text of a file that `roomd rooms export` wrote, as a host would: it migrates the state if need
 * be, and runs `resumed` and the first tick. `player` gives each seat's session. Those in grace have dropped.
 */
export function loadRoom<C extends Contract>(
  game: Game<C>,
  text: string,
  options: Pick<Options, "allowFaults"> = {},
): TestRoom<C> {
  return testCluster(game).load(game, text, options);
}

/**
 * Rooms on one simulated clock, with requests carried between them. Whatever makes time pass in one room runs them all.
 *
 * A room that is looked up has the types of the cluster's first game, unless its own game is given.
 */
export class TestCluster<C extends Contract = Contract> {
  readonly #router = new Router();
  readonly #rooms = new Map<Driver, TestRoom>();

  /** @internal */
  constructor(games: Game[]) {
    for (const game of games) this.#add(game);
  }

  #add(game: Game): void {
    checkGame(game);
    if (!this.#router.builds.has(game.name)) this.#router.addGame(game);
  }

  /** Creates a room as a backend would, and runs its first tick. It throws a Refusal if the game refuses the parameters. */
  create<G extends Contract>(game: Game<G>, options: Options = {}): TestRoom<G> {
    const router = this.#router;
    this.#add(game);
    const { key = "", properties = {}, reserved = [], reservedOnly = false } = options;
    const { creator = { scope: "backend", subject: "" } } = options;
    const type = declaredOf(game, options.type);
    const params = encodeSent("the parameters", options.params, clientLimits.params);
    checkProperties(Object.entries(properties));
    if (key !== "" && router.keyed(checkText("the key", key))) {
      throw new Refusal("key_taken", `an open room has the key "${key}"`);
    }
    const state = { ...newState(), properties };
    const first = {
      from: undefined,
      payload: noBytes,
      request: "",
      byCreator: true,
      ends: Math.max(type.grace, 2 * second),
    };
    for (const actor of reserved) state.holds.set(actor, { actor, ...first });
    if (state.holds.size > type.capacity) {
      throw new RangeError(`${state.holds.size} actors are reserved, and the room has ${type.capacity} seats`);
    }
    router.addType(game, type);
    const spec = { id: router.nextID(), key, type, creator, params, reservedOnly, created: router.clock.now };
    const driver = router.open(spec, game, state, options.allowFaults ?? false);
    driver.awaitStart();
    if (driver.host.closing.ending?.reason === "refused") driver.open();
    return this.#wrap(driver);
  }

  /** `loadRoom`, into this cluster. */
  load<G extends Contract>(game: Game<G>, text: string, options: Pick<Options, "allowFaults"> = {}): TestRoom<G> {
    const router = this.#router;
    this.#add(game);
    const { spec, state } = readExport(text, game.name);
    if (router.find(spec.id)) throw new Error(`the cluster has a room ${spec.id} already`);
    if (router.rooms.length === 0) router.clock.now = state.time;
    router.addType(game, spec.type);
    const driver = router.open(
      { ...spec, created: router.clock.now - state.time },
      game,
      state,
      options.allowFaults ?? false,
    );
    driver.awaitStart();
    return this.#wrap(driver);
  }

  /** Has a function answer the calls to a backend. A call to one that has none fails with "not_found". */
  backend(name: string, answer: Backend): void {
    this.#router.backends.set(name, answer);
  }

  /** While this is set, a request that would create a room waits, until its time is up. */
  setNoHost(noHost: boolean): void {
    this.#router.noHost = noHost;
  }

  /**
   * Has each step of a request take so long on its way out, and again on its way back, so that a test can act while one is
   * under way. By default they take no time.
   */
  setDelay(time: Duration): void {
    this.#router.trips.delay = micros("the delay", time);
  }

  /** The room with an id, open or closed. It throws if there is none. */
  room<G extends Contract = C>(id: string, game?: Game<G>): TestRoom<G> {
    const driver = this.#router.find(id);
    if (!driver) throw new Error(`the cluster has no room "${id}"`);
    return this.#wrap(driver, game);
  }

  /** The open room with a key. It throws if there is none. */
  keyed<G extends Contract = C>(key: string, game?: Game<G>): TestRoom<G> {
    const driver = this.#router.keyed(checkText("the key", key));
    if (!driver) throw new Error(`no open room has the key "${key}"`);
    return this.#wrap(driver, game);
  }

  /** The rooms, open and closed, in the order of their creation; or only those of one game. */
  rooms<G extends Contract = C>(game?: Game<G>): TestRoom<G>[] {
    const found = this.#router.rooms.filter(({ host }) => !game || host.game.name === game.name);
    return found.map((driver) => this.#wrap(driver, game));
  }

  /** Lets time pass, with all the ticks, timers, requests and deadlines in it. */
  advance(time: Duration): void {
    this.#router.clock.advance(micros("the time to advance", time));
  }

  #wrap<G extends Contract>(driver: Driver, game?: Game<G>): TestRoom<G> {
    const { game: runs, spec } = driver.host;
    if (game && game.name !== runs.name)
      throw new Error(`room ${spec.id} runs game "${runs.name}", not "${game.name}"`);
    const room = this.#rooms.get(driver) ?? new TestRoom(this as unknown as TestCluster, driver);
    this.#rooms.set(driver, room);
    return room as unknown as TestRoom<G>;
  }
}
