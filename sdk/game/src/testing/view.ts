import type { Contract } from "../game.ts";
import type { StoredEntity } from "../runtime/messages.ts";
import type { NameIn } from "./calls.ts";
import { type Entities, fieldsOf } from "./model.ts";

/** Entities as they come out of their encoding. Each call gives copies, which do not change as the room runs on. */
export class View<C extends Contract> {
  readonly #entities: () => Entities;
  readonly #actor: string | undefined;

  /** @internal */
  constructor(entities: () => Entities, actor?: string) {
    this.#entities = entities;
    this.#actor = actor;
  }

  #sees({ audience }: StoredEntity): boolean {
    return this.#actor === undefined || !audience || audience.includes(this.#actor);
  }

  get<Kind extends NameIn<C["entities"]>>(kind: Kind, id: string): C["entities"][Kind] | undefined {
    const entity = this.#entities().get(id);
    return entity?.kind === kind && this.#sees(entity) ? (fieldsOf(entity) as C["entities"][Kind]) : undefined;
  }

  /** By id, in spawn order. */
  all<Kind extends NameIn<C["entities"]>>(kind: Kind): Map<string, C["entities"][Kind]> {
    const found = [...this.#entities().values()].filter((entity) => entity.kind === kind && this.#sees(entity));
    return new Map(found.map((entity) => [entity.id, fieldsOf(entity) as C["entities"][Kind]]));
  }
}
