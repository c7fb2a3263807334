import type { Client } from "../client.ts";
import type { RoomdError } from "../errors.ts";
import type { Party } from "../party.ts";
import { useHeld } from "./held.ts";

export interface PartyState<Game = unknown> {
  readonly status: "joining" | "joined" | "ended";
  /** Is there from the join on. The component renders again whenever one of its fields changes. */
  readonly party?: Party<Game>;
  /** Why the join failed or the seat ended, or why this member last failed to follow the party. */
  readonly error?: RoomdError;
}

const joining = { status: "joining" } as const;

/**
 * Holds a seat in a party for the life of a component. The unmount leaves the party and its match. With no code it is
 * the party in which the actor has a seat, as after a page reload, or else a new one.
 */
export function useParty<Game>(client: Client<Game>, { code }: { code?: string } = {}): PartyState<Game> {
  return useHeld<PartyState<Game>>(client, code ?? "", joining, (set) => {
    const enter = async () => {
      await leaving.get(client);
      const party = code
        ? await client.joinParty(code)
        : ((await client.resumeParty()) ?? (await client.createParty()));
      let error: RoomdError | undefined;
      const show = (failure: RoomdError | undefined) => {
        error = failure;
        set({ status: party.session.error ? "ended" : "joined", party, error });
      };
      party.on("changed", () => show(party.going || party.ticket ? undefined : error));
      party.on("failed", show);
      party.on("ended", (ended) => show(ended.error));
      show(undefined);
      return party;
    };
    const entered = enter().catch((error: RoomdError) => set({ status: "ended", error }));
    return () => {
      // If leaving fails, the seats go at the end of their grace windows.
      const left = entered.then((party) => Promise.allSettled(party ? [party.match?.leave(), party.leave()] : []));
      leaving.set(client, left);
    };
  });
}

/** The last leave of each client's, which must be over before the client looks for a seat to resume. */
const leaving = new WeakMap<object, Promise<unknown>>();
