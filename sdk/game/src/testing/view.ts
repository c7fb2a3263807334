import type { NameIn } from "./calls.ts";
import { type Entities, fieldsOf } from "./model.ts";

/** Entities as they come out of their encoding. Each call gives copies, which do not change as the room runs on. */
export class View<Kinds> {
  readonly #entities: () => Entities;

  /** @internal */
  constructor(entities: () => Entities) {
    this.#entities = entities;
  }

  get<Kind extends NameIn<Kinds>>(kind: Kind, id: string): Kinds[Kind] | undefined {
    const entity = this.#entities().get(id);
    return entity?.kind === kind ? (fieldsOf(entity) as Kinds[Kind]) : undefined;
  }

  /** By id, in spawn order. */
  all<Kind extends NameIn<Kinds>>(kind: Kind): Map<string, Kinds[Kind]> {
    const found = [...this.#entities().values()].filter((entity) => entity.kind === kind);
    return new Map(found.map((entity) => [entity.id, fieldsOf(entity) as Kinds[Kind]]));
  }
}
