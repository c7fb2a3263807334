// The operator's token. A pasted one lasts as long as the tab; that of a dev link is shared by all tabs.
import { call, router } from "./api.ts";

// Clusters behind one proxy share an origin, and so its storage.
const key = `roomd.operator ${router}`;

export const operatorToken = (): string => sessionStorage.getItem(key) ?? localStorage.getItem(key) ?? "";

export const signIn = (token: string): void => sessionStorage.setItem(key, token);

export function signOut(): void {
  sessionStorage.removeItem(key);
  localStorage.removeItem(key);
}

/** Trades the code in the address, if there is one, for a token. A used link is no fault once signed in. */
export async function redeemLink(): Promise<void> {
  const code = /^#code=(.*)/.exec(location.hash)?.[1];
  if (code === undefined) return;
  history.replaceState(null, "", location.pathname + location.search);
  try {
    const { token } = await call<{ token: string }>("POST", "/dev/session", "", { code });
    signOut();
    localStorage.setItem(key, token);
  } catch (error) {
    if (!operatorToken()) throw error;
  }
}
