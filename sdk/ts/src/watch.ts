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

interface Watch {
  readonly kind: string;
  readonly watcher: Watcher;
}

/** Tells a session's watchers of one view after another. */
export class Watches {
  readonly #active = new Set<Watch>();
  /** The last view that they were told of. The session may have newer ones, whose events are held. */
  #entities: View["entities"] = new Map();

  /** Returns a function that stops it. */
  start(kind: string, watcher: Watcher): () => void {
    const watch = { kind, watcher };
    this.#active.add(watch);
    for (const entity of this.#entities.values()) this.#call(watch, { op: "shown", entity }, entity);
    return () => void this.#active.delete(watch);
  }

  /** Goes change by change, so that an id which returns as another kind is removed before it is added. */
  tell({ entities }: View, changes: readonly Change[]): void {
    const [before, watches] = [this.#entities, [...this.#active]];
    this.#entities = entities;
    for (const change of changes) for (const watch of watches) this.#call(watch, change, before.get(change.entity.id));
  }

  #call(watch: Watch, { op, entity }: Change, before: Entity | undefined): void {
    if (entity.kind !== watch.kind || !this.#active.has(watch)) return;
    callListener((watcher) => {
      if (op === "shown") watcher.added?.(entity);
      else if (op === "changed") watcher.changed?.(entity, before as Entity);
      else watcher.removed?.(entity, op);
    }, watch.watcher);
  }
}
