// The console's shell: signing in, choosing a page by the address, and keeping it fresh.
import { call, deniesToken, listBuilds, listHosts, messageOf, type StoreProblem } from "../api.ts";
import { type Child, find, h, render, submitted } from "../dom.ts";
import { operatorToken, redeemLink, signIn, signOut } from "../operator.ts";
import { badge, banner, button, masthead, type Tone } from "../parts.ts";
import { buildsPage } from "./builds.ts";
import { ClusterPage } from "./cluster.ts";
import { dismiss, drawDialog } from "./dialog.ts";
import { BackgroundRead, hasBuilds, type Page, type Shell } from "./page.ts";
import { queuesPage } from "./queues.ts";
import { RoomPage } from "./room.ts";
import { isOutage, storeBanner } from "./stores.ts";
import { timelinePage } from "./timeline.ts";

const leastPollMs = 1000;
// A large cluster is asked less often: at most a fifth of the time goes to loading.
const restFactor = 4;
const mostPollMs = 15_000;
const toastMs = 6000;
const pingMs = 1000;
const pingTimeoutMs = 2500;

const shell: Shell = { dev: false, builds: new BackgroundRead(), draw, notify };
const cluster = new ClusterPage(shell); // kept, so that a search outlasts a visit to a room
let page: Page = cluster;
let loaded = false;
let fault = "";
let pingError = "";
let outages: StoreProblem[] = [];
let signInFault = "";
let toast: { tone: Tone; text: string; until: number } | undefined;
let round = 0;
let timer: ReturnType<typeof setTimeout> | undefined;

function signInForm(): Child {
  const onsubmit = submitted((field) => {
    const token = field("token").replace(/^Bearer /, "");
    if (/^[!-~]+$/.test(token)) signIn(token);
    else signInFault = "the token holds spaces or characters that no token has";
    void poll();
  });
  const input = h("input", {
    id: "token",
    name: "token",
    type: "password",
    required: true,
    autocomplete: "off",
    autofocus: true,
  });
  return h(
    "form",
    { class: "panel gate", onsubmit },
    h("h1", { tabindex: -1 }, "Sign in"),
    shell.dev
      ? h("p", {}, "Open the link that ", h("code", {}, "roomd console"), " prints, or paste a token.")
      : h("p", {}, "Make a token with ", h("code", {}, "roomd token --operator"), ". Only this tab keeps it."),
    signInFault !== "" && banner("bad", "Not signed in: ", signInFault, "."),
    h("label", {}, "Operator token", input),
    h("button", { class: "solid" }, "Sign in"),
  );
}

function leave(why: string): void {
  signOut();
  [signInFault, fault, loaded, toast] = [why, "", false, undefined];
  draw();
  find("#token", HTMLElement).focus(); // autofocus works only once in a page
}

function draw(): void {
  const signedIn = operatorToken() !== "";
  if (!signedIn) dismiss();
  const trouble = pingError || fault;
  const tools = signedIn && [
    trouble ? badge("offline", "bad") : loaded && badge("live", "good"),
    button("sign-out", "Sign out", () => leave(""), "quiet"),
  ];
  const alerts = trouble
    ? banner("bad", `Cannot refresh: ${trouble}. Trying again${loaded ? "; what shows is out of date" : ""}.`)
    : false;
  const content = loaded ? page.view() : !trouble && h("p", { class: "empty" }, "Loading…");
  const main = find("main", HTMLElement);
  main.classList.toggle("stale", signedIn && trouble !== "");
  render(
    find("#masthead", HTMLElement),
    masthead(page.place, { dev: shell.dev, deployed: signedIn && hasBuilds(shell) }, tools),
  );
  render(find("#alerts", HTMLElement), signedIn && [alerts, outages.map(storeBanner)]);
  render(main, signedIn ? content : signInForm());
  render(find("#toast", HTMLElement), toast && Date.now() < toast.until && banner(toast.tone, toast.text));
  drawDialog();
}

function notify(tone: Tone, text: string): void {
  // The toast of an action under way stays until that of its result replaces it.
  toast = { tone, text, until: tone === "info" ? Infinity : Date.now() + toastMs };
  void poll();
}

async function load(shown: Page): Promise<void> {
  const fleet = await listHosts(operatorToken());
  outages = fleet.storeProblems.filter(isOutage);
  await Promise.all([shown.load(fleet), shell.builds.refresh(() => listBuilds(operatorToken()))]);
}

async function poll(): Promise<void> {
  const mine = ++round;
  clearTimeout(timer);
  draw();
  if (!operatorToken() || (document.hidden && loaded)) return;
  const started = performance.now();
  const failure = await load(page).then(
    () => undefined,
    (error: unknown) => error,
  );
  if (mine !== round || !operatorToken()) return;
  if (deniesToken(failure)) return leave(messageOf(failure));
  const first = !loaded && !failure;
  fault = failure ? messageOf(failure) : "";
  loaded ||= first;
  draw();
  if (first) find("h1", HTMLElement).focus({ preventScroll: true });
  const restMs = failure || pingError ? 0 : restFactor * (performance.now() - started);
  timer = setTimeout(poll, Math.min(mostPollMs, Math.max(leastPollMs, restMs)));
}

/** Makes a request that costs the router nothing. A slow load may mean a large cluster; a slow ping cannot. */
async function ping(): Promise<void> {
  if (!document.hidden || !loaded) {
    try {
      const signal = AbortSignal.timeout(pingTimeoutMs);
      shell.dev = (await call<{ dev: boolean }>("GET", "/console/mode.json", "", undefined, signal)).dev;
      if (pingError) void poll();
      pingError = "";
    } catch (error) {
      pingError = messageOf(error);
    }
  }
  setTimeout(ping, pingMs);
}

function pageAt(hash: string): Page {
  const room = /^#\/rooms\/(.+)/.exec(hash)?.[1];
  if (room) return new RoomPage(shell, room);
  if (hash === "#/queues") return queuesPage(shell);
  if (hash === "#/builds") return buildsPage(shell);
  return hash === "#/timeline" ? timelinePage(shell) : cluster;
}

async function navigate(): Promise<void> {
  dismiss();
  await redeemLink().catch((error) => {
    signInFault = messageOf(error);
  });
  page = pageAt(location.hash);
  document.title = `${page.title} · roomd`;
  loaded = false;
  await poll();
}

await ping();
addEventListener("pagehide", dismiss); // the browser may keep the page, for its Back button
addEventListener("hashchange", navigate);
addEventListener("storage", poll);
document.addEventListener("visibilitychange", poll);
setInterval(() => document.hidden || draw(), 500); // for ages and countdowns
await navigate();
