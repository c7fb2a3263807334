import { useCallback, useMemo, useSyncExternalStore } from "react";
import type { KindsOf } from "../contract.ts";
import type { Session } from "../session.ts";
import type { OfKind, View } from "../view.ts";

const none: readonly never[] = [];

/** Gives the entities of a kind that are in view, and renders again only when one of them comes, changes or goes. */
export function useEntities<Game, Kind extends keyof KindsOf<Game> & string>(
  session: Session<Game> | undefined,
  kind: Kind,
): readonly OfKind<Game, Kind>[] {
  const read = useMemo(() => {
    let view: View<Game> | undefined;
    let list: readonly OfKind<Game, Kind>[] = none;
    return () => {
      if (!session || session.view === view) return list;
      view = session.view;
      const next = [...view.entities.values()].filter((entity): entity is OfKind<Game, Kind> => entity.kind === kind);
      if (next.length !== list.length || next.some((entity, i) => entity !== list[i])) list = next;
      return list;
    };
  }, [session, kind]);
  return useView(session, read);
}

/** Gives one entity while it is in view and of this kind, and renders again only when it comes, changes or goes. */
export function useEntity<Game, Kind extends keyof KindsOf<Game> & string>(
  session: Session<Game> | undefined,
  kind: Kind,
  id: string,
): OfKind<Game, Kind> | undefined {
  return useView(session, () => {
    const entity = session?.view.entities.get(id);
    return entity?.kind === kind ? (entity as OfKind<Game, Kind>) : undefined;
  });
}

function useView<Game, T>(session: Session<Game> | undefined, read: () => T): T {
  const subscribe = useCallback((changed: () => void) => session?.on("updated", changed) ?? (() => {}), [session]);
  return useSyncExternalStore(subscribe, read, read);
}
