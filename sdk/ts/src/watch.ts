import { callListener } from "./listener.ts";
import type { Change, Entity, View } from "./view.ts";

/** What `Session.watch` calls for the entities of one kind. */
export interface Watcher<Watched = Entity> {
  added?(entity: Watched): void;
  /** `before` is the entity as the last callback for it had it. */
  changed?(entity: Watched, before: Watched): void;
  /** A hidden entity may still exist. After a resume, whatever is missing counts as hidden. */
  removed?(entity: Watched, why: "hidden" | "removed"): void;
}

/** Tells a watcher of one view after another. */
export class Watch {
  stopped = false;
  readonly #kind: string;
  readonly #watcher: Watcher;
  #entities: View["entities"] = new Map();

  constructor(kind: string, watcher: Watcher) {
    this.#kind = kind;
    this.#watcher = watcher;
  }

  /** Takes the next view. With no changes given it is the first, and all that it holds is new. */
  tell({ entities }: View, changes?: readonly Change[]): void {
    const before = this.#entities;
    this.#entities = entities;
    for (const change of changes ?? Array.from(entities.values(), (entity) => ({ op: "shown", entity }) as const)) {
      if (this.stopped) return;
      if (change.entity.kind === this.#kind) callListener(() => this.#call(change, before), undefined);
    }
  }

  #call({ op, entity }: Change, before: View["entities"]): void {
    if (op === "shown") this.#watcher.added?.(entity);
    else if (op === "changed") this.#watcher.changed?.(entity, before.get(entity.id) as Entity);
    else this.#watcher.removed?.(entity, op);
  }
}
