import type { Definition } from "../game.ts";
import type { Destination } from "../runtime/messages.ts";
import { typesOf } from "../runtime/pairing.ts";
import { type Backend, callBackend } from "./backend.ts";
import { Clock } from "./clock.ts";
import { type Declared, declaredOf } from "./declared.ts";
import { Driver } from "./driver.ts";
import { type Answer, type Ask, failed, onlyFinds, reserves, type Tried } from "./errands.ts";
import { holdPlaces } from "./holds.ts";
import { receive } from "./incoming.ts";
import { newState, type Spec, type State } from "./model.ts";
import { holdOf } from "./outgoing.ts";
import { Trips } from "./trips.ts";

/** A model of a cluster's routers: it finds and creates rooms, and takes requests to them and to backends. */
export class Router {
  /** In the order of their creation. */
  readonly rooms: Driver[] = [];
  readonly trips = new Trips((ask) => this.#try(ask));
  readonly clock = new Clock(this.rooms, this.trips);
  readonly backends = new Map<string, Backend>();
  /** The current build of each game, by name. */
  readonly builds = new Map<string, Definition>();
  noHost = false;
  readonly #types = new Map<string, { game: string; type: Declared }>();
  /** By the id of the request that created each. */
  readonly #created = new Map<string, Driver>();

  addGame(game: Definition): void {
    this.builds.set(game.name, game);
    if (!game.types?.length) this.addType(game, declaredOf(game));
    for (const { name = game.name } of typesOf(game)) this.addType(game, declaredOf(game, name));
  }

  /** It keeps one of that name that the same game has already. */
  addType(game: Definition, type: Declared): void {
    const known = this.#types.get(type.name);
    if (!known) this.#types.set(type.name, { game: game.name, type });
    else if (known.game !== game.name) {
      throw new Error(`games "${known.game}" and "${game.name}" both declare room type "${type.name}"`);
    }
  }

  find(id: string): Driver | undefined {
    return this.rooms.find(({ host }) => host.spec.id === id);
  }

  keyed(key: string): Driver | undefined {
    return this.rooms.find(({ host }) => host.spec.key === key && !host.closing.ending);
  }

  nextID(): string {
    return this.rooms.length === 0 ? "test" : `test-${this.rooms.length + 1}`;
  }

  /** Runs a room's `created` or `resumed`. Its first tick is then due. */
  open(spec: Spec, game: Definition, state: State, allowFaults: boolean): Driver {
    const driver = new Driver(this, spec, game, state, allowFaults);
    this.rooms.push(driver);
    return driver;
  }

  #try(ask: Ask): Tried {
    const { to, backend } = ask.request;
    if (!to) return callBackend(this.backends.get(backend), ask);
    if (to.room === "") return this.#findOrCreate(ask, to);
    const far = this.find(to.room);
    return far ? receive(far.host, ask) : failed("not_found", `there is no room "${to.room}"`);
  }

  #findOrCreate(ask: Ask, to: Destination): Tried {
    const found = this.#created.get(ask.id) ?? (to.key === "" ? undefined : this.keyed(to.key));
    if (found && to.type !== "" && to.type !== found.host.spec.type.name) {
      return failed("key_taken", `the key "${to.key}" is taken by a room of type "${found.host.spec.type.name}"`);
    }
    if (found) return outcomeOf(found);
    if (to.type === "") return failed("not_found", `no open room has the key "${to.key}"`);
    return this.#create(ask, to);
  }

  #create({ id, from, request }: Ask, to: Destination): Tried {
    const { game = "", type } = this.#types.get(to.type) ?? {};
    const build = this.builds.get(game);
    if (!type || !build) return failed("unknown_type", `there is no room type "${to.type}"`);
    const places = reserves(request) && !onlyFinds(request) ? request.places : [];
    if (places.length > type.capacity) {
      return failed(
        "invalid",
        `${places.length} actors are reserved, and a room of type "${type.name}" has ${type.capacity} seats`,
      );
    }
    if (this.noHost) return "no host can take the room";
    const { key, params, reservedOnly } = to;
    const creator = { scope: "room", subject: from.room } as const;
    const spec: Spec = { id: this.nextID(), key, type, creator, params, reservedOnly, created: this.clock.now };
    const state = { ...newState(), properties: Object.fromEntries(to.properties) };
    if (places.length > 0) holdPlaces(spec, state, { id, from, places, ends: holdOf(request) });
    const driver = this.open(spec, build, state, this.find(from.room)?.allowFaults ?? false);
    this.#created.set(id, driver);
    return outcomeOf(driver);
  }
}

function outcomeOf({
  host: {
    spec,
    closing: { ending },
  },
}: Driver): Answer {
  return ending?.reason === "refused"
    ? failed("refused", `the game refused to create the room: ${ending.detail}`)
    : { room: spec.id };
}
