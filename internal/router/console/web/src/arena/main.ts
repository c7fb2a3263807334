// The arena page: joining, the scores, and the button that kills the match's host.
import type { Seat, Session } from "../../../../../../sdk/ts/src/index.ts";
import { deniesToken, listHosts } from "../api.ts";
import { type Child, find, h, render, submitted } from "../dom.ts";
import { killHost, mayKill } from "../kill.ts";
import { operatorToken, redeemLink, signOut } from "../operator.ts";
import { badge, banner, button, count, countdown, masthead, panel, plural, span, stat, userText } from "../parts.ts";
import { Field, hueOf, playerId } from "./field.ts";
import type { Gap } from "./gaps.ts";
import { Match } from "./match.ts";
import { codeOf, explain } from "./messages.ts";

// Twice the tick rate, so that no tick goes without a move. The game holds their sum to its speed.
const inputMs = 1000 / 60;
const drawMs = 100;
const hostPollMs = 500;
const copiedMs = 2000;

const field = new Field(find("canvas", HTMLCanvasElement));
const nameKey = "roomd.arena.name";
const query = new URLSearchParams(location.search);
const givenName = query.get("name") ?? sessionStorage.getItem(nameKey);
let name = givenName ?? `guest-${Math.floor(100 + Math.random() * 900)}`;
let invitedTo = query.get("room");
let match: Match | undefined;
let joining = false;
let lobbyBanner: Child;
let host = "";
let killFailed = false;
let copiedUntil = 0;

/** The address names the room and never the player, so that a copy of it is an invitation. */
function showRoom(room: string | null): void {
  history.replaceState(null, "", room ? `?${new URLSearchParams({ room })}` : location.pathname);
}

async function play(actor: string): Promise<void> {
  if (joining) return;
  [name, joining, lobbyBanner] = [actor, true, false];
  let joined: Match;
  try {
    joined = await Match.join(actor, invitedTo);
  } catch (error) {
    if (["room_full", "room_closed", "not_found"].includes(codeOf(error))) invitedTo = null;
    return toLobby(banner("bad", explain(codeOf(error))));
  }
  [match, joining, invitedTo] = [joined, false, null];
  sessionStorage.setItem(nameKey, actor); // which gets the seat back after a reload, or a visit to the console
  showRoom(joined.session.roomId);
  find("canvas", HTMLCanvasElement).focus({ preventScroll: true });
  const { error, ending } = await joined.session.done;
  // An operator's reason for closing the room is meant for players.
  const reason = ending?.reason === "requested" &&
    ending.detail !== "" && [" The reason given: ", userText(ending.detail)];
  if (match === joined) toLobby(banner("plain", explain(error.code), reason));
}

function toLobby(message: Child): void {
  [match, joining, host, lobbyBanner] = [undefined, false, "", message];
  sessionStorage.removeItem(nameKey);
  showRoom(invitedTo);
  draw();
  find("#play", HTMLElement).focus({ preventScroll: true }); // autofocus works only once in a page
}

function leave(): void {
  match?.leave();
  toLobby(banner("plain", explain("left")));
}

/** Players are never told of hosts, so this asks as an operator. */
async function followHost(): Promise<void> {
  const room = match?.session.roomId;
  if (room && operatorToken() && !document.hidden) {
    const fleet = await listHosts(operatorToken()).catch((error) => void (deniesToken(error) && signOut()));
    const found = fleet?.hosts.find((one) => one.state !== "unreachable" && one.rooms?.includes(room));
    host = (match && found?.name) ?? "";
  }
  setTimeout(followHost, hostPollMs);
}

function kill(): void {
  killHost(host).catch(() => {
    killFailed = true;
  });
  [host, killFailed] = ["", false];
  draw();
}

function lobby(): Child {
  const input = h("input", {
    id: "name",
    name: "name",
    value: name,
    required: true,
    maxlength: 64,
    autocomplete: "off",
  });
  return h(
    "form",
    { class: "panel gate", onsubmit: submitted((read) => play(read("name"))) },
    h("h2", {}, invitedTo ? "You are invited to a match" : "Collect the gold before the bots do"),
    h(
      "p",
      { class: "note" },
      invitedTo
        ? "Choose a name, and collect the most gold."
        : "Then kill the process that runs the match, and play on.",
    ),
    lobbyBanner,
    h("label", {}, "Your name", input),
    h(
      "button",
      { id: "play", class: "solid", autofocus: true, "aria-disabled": joining && "true" },
      joining ? "Joining…" : "Play",
    ),
  );
}

const lost = (gap: Gap): string => `${span(gap.pauseMs / 1000)} pause, ${plural(gap.ticksLost, "tick")} lost`;

function hostPanel(): Child {
  const [gap, ...earlier] = match?.gaps.list ?? [];
  const room = match?.session.roomId;
  return panel(
    "failover",
    ["Host ", h("span", { id: "host", class: "mono note" }, host)],
    button("kill", "Kill host", host !== "" && !match?.statusText && mayKill() && kill, "danger solid"),
    !operatorToken() &&
      banner("warn", "To kill a host, open the link that ", h("code", {}, "roomd console"), " prints."),
    killFailed &&
      banner(
        "bad",
        "The host was not killed. It may be down already, or not one that ",
        h("code", {}, "roomd dev"),
        " started.",
      ),
    h(
      "dl",
      { class: "stats", "aria-live": "polite" },
      stat("pause", "Pause", gap ? span(gap.pauseMs / 1000) : "–"),
      stat("ticks-lost", "Ticks lost", gap ? count(gap.ticksLost) : "–"),
    ),
    h(
      "ol",
      { id: "gaps" },
      gap
        ? [gap, ...earlier].map((one) =>
            h("li", { key: one.number }, badge(one.cause), h("span", { class: "note" }, lost(one))),
          )
        : h(
            "li",
            { class: "note" },
            "The host dies with no warning. Another resumes the match from its last snapshot.",
          ),
    ),
    room && h("footer", {}, h("a", { href: `../console/#/rooms/${room}` }, "See this room in the console")),
  );
}

function invitation(): Child {
  const select = () => find("#invite input", HTMLInputElement).select();
  const copy = () => {
    select(); // for a browser that refuses the clipboard
    navigator.clipboard.writeText(location.href).then(
      () => {
        copiedUntil = performance.now() + copiedMs;
        find("canvas", HTMLCanvasElement).focus({ preventScroll: true });
      },
      () => {},
    );
  };
  return h(
    "div",
    { id: "invite" },
    h("p", { class: "note" }, "To add a player, open this link in another window."),
    h(
      "div",
      {},
      h("input", { readonly: true, value: location.href, "aria-label": "Invitation link", onfocus: select }),
      button("copy", performance.now() < copiedUntil ? "Copied" : "Copy", copy),
    ),
  );
}

function scores(session: Session | undefined): Child {
  if (!session) return panel("scores", "Scores", false, h("p", { class: "empty" }, "Three bots are waiting for you."));
  const scoreOf = (seat: Seat) => Number(session.view.entities.get(playerId(seat.actor))?.fields.score ?? 0);
  const line = (seat: Seat) =>
    h(
      "li",
      { key: seat.actor, "data-actor": seat.actor },
      h("span", { class: `dot hue-${hueOf(session, seat.actor)}` }),
      userText(seat.actor),
      seat.actor === session.actor && h("span", { class: "note" }, "you"),
      seat.inGrace &&
        badge(seat.graceDeadline ? `away, ${countdown(seat.graceDeadline - Date.now())} left` : "away", "warn"),
      h("strong", {}, scoreOf(seat)),
    );
  const players = session.seats.filter((seat) => !seat.spectator).sort((a, b) => scoreOf(b) - scoreOf(a));
  return panel(
    "scores",
    "Scores",
    button("leave", "Leave", leave, "quiet"),
    match?.botless && banner("warn", "The bots could not join this match."),
    h("ol", {}, players.map(line)),
    invitation(),
  );
}

function draw(): void {
  const session = match?.session;
  const figure = (id: string, value: Child) => h("span", {}, `${id} `, h("strong", { id }, value));
  render(find("#overlay", HTMLElement), match ? match.statusText !== "" && banner("warn", match.statusText) : lobby());
  render(find("aside", HTMLElement), [hostPanel(), scores(session)]);
  render(
    find("#figures", HTMLElement),
    session && [
      figure("tick", count(session.view.tick)),
      figure("epoch", session.view.epoch),
      figure("ping", span(session.rttMs / 1000)),
    ],
  );
}

function animate(now: number): void {
  field.draw(match?.session, now);
  requestAnimationFrame(animate);
}

render(find("#masthead", HTMLElement), masthead("arena", { dev: true }));
const redeem = () =>
  redeemLink().catch(() => {
    lobbyBanner = banner("warn", "This link has been used or has expired. You can play, but not kill a host.");
  });
addEventListener("hashchange", redeem);
document.addEventListener("visibilitychange", () => match?.gaps.hide());
await redeem();
if (givenName !== null) void play(givenName);
draw();
setInterval(draw, drawMs);
setInterval(() => match?.move(field.move(match.session)), inputMs);
requestAnimationFrame(animate);
void followHost();
