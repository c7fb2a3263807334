// The button that kills the room's host, for the demonstration. Only `roomd dev` has the route that it calls.
import { element, write } from "./dom.ts";
import type { Play } from "./motion.ts";

/** roomd slows the resumes of a room whose hosts keep dying sooner than this after they take it. */
const cooldownMs = 11_000;

/** No player may kill a host, so the button acts as the operator who signed in to the console at the same address. */
const operatorToken = () => localStorage.getItem(`roomd.operator ${location.origin}`);
const howToSignIn = "To unlock this button, open the Console link that roomd dev printed, in another tab.";

async function asOperator<T>(path: string, body?: object): Promise<T> {
  const token = operatorToken();
  if (!token) throw new Error(howToSignIn);
  const headers = { Authorization: `Bearer ${token}` };
  const response = await fetch(path, body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers });
  if (response.status === 401) throw new Error(howToSignIn);
  if (!response.ok) throw new Error(`The host was not killed: ${path} answered ${response.status}.`);
  return response.json();
}

async function killHostOf(room: string): Promise<void> {
  const { hosts = [] } = await asOperator<{ hosts?: { name: string; state: string; rooms?: string[] }[] }>("/v1/hosts");
  const host = hosts.find(({ state, rooms }) => state !== "unreachable" && rooms?.includes(room));
  if (!host) throw new Error("The room is between hosts. Try again.");
  await asOperator("/dev/kill", { host: host.name });
}

export function enableKillButton(session: Play): void {
  const button = element<HTMLButtonElement>("kill");
  const showSignIn = () => write("kill-note", operatorToken() ? "" : howToSignIn);
  showSignIn();
  addEventListener("storage", showSignIn);
  button.onclick = async () => {
    button.disabled = true;
    write("kill-note", "");
    try {
      await killHostOf(session.roomId);
      await button.animate({ backgroundPosition: ["100%", "0%"] }, cooldownMs).finished;
    } catch (error) {
      write("kill-note", (error as Error).message);
    }
    button.disabled = false;
  };
}
