// The arena page: joining, the scores, and the button that kills the match's host.
import type { Seat, Session } from "../../../../../sdk/ts/src/index.ts";
import { deniesToken, killHost, listHosts, messageOf } from "../api.ts";
import { type Child, find, h, render, submitted } from "../dom.ts";
import { operatorToken, redeemLink, signOut } from "../operator.ts";
import { badge, banner, button, count, countdown, masthead, panel, plural, said, span, stat } from "../parts.ts";
import { Field, hueOf, playerId } from "./field.ts";
import { type Gap, Match } from "./match.ts";

// Twice the tick rate, so that no tick goes without a move. The game holds their sum to its speed.
const inputMs = 1000 / 60;
const drawMs = 100;
const hostPollMs = 500;

const endings: Record<string, string> = {
  left: "You left the match.",
  replaced: "You joined under this name somewhere else.",
  expired: "You were away for too long, and lost your seat.",
  room_closed: "The room was closed.",
};

const field = new Field(find("canvas", HTMLCanvasElement));
const nameKey = "roomd.arena.name";
const givenName = new URLSearchParams(location.search).get("name") ?? sessionStorage.getItem(nameKey);
let name = givenName ?? `guest-${Math.floor(100 + Math.random() * 900)}`;
let match: Match | undefined;
let joining = false;
let lobbyNews: Child;
let host = "";
let hostFault = "";

async function play(actor: string): Promise<void> {
  if (joining) return;
  [name, joining, lobbyNews] = [actor, true, false];
  try {
    match = await Match.join(actor);
    joining = false;
    // Either of these gets the seat back: the first after a visit to the console, the second in a reopened tab.
    sessionStorage.setItem(nameKey, actor);
    history.replaceState(null, "", `?${new URLSearchParams({ name: actor })}`);
    find("canvas", HTMLCanvasElement).focus({ preventScroll: true });
    const { reason, ending, error } = await match.session.done;
    sessionStorage.removeItem(nameKey);
    history.replaceState(null, "", location.pathname);
    lobbyNews = banner("plain", endings[reason ?? ""] ?? error.message, ending?.detail && [" ", said(ending.detail)]);
  } catch (error) {
    lobbyNews = banner("bad", `Cannot join: ${messageOf(error)}.`);
  }
  [match, joining, host] = [undefined, false, ""];
  draw();
  find("#play", HTMLElement).focus({ preventScroll: true }); // autofocus works only once in a page
}

/** Players are never told of hosts, so this asks as an operator. */
async function followHost(): Promise<void> {
  const room = match?.session.roomId;
  if (room && operatorToken() && !document.hidden) {
    const hosts = await listHosts(operatorToken()).catch((error) => void (deniesToken(error) && signOut()));
    host = hosts?.find((one) => one.state !== "unreachable" && one.rooms?.includes(room))?.name ?? "";
  }
  setTimeout(followHost, hostPollMs);
}

function kill(): void {
  const victim = host;
  [host, hostFault] = ["", ""];
  killHost(operatorToken(), victim).catch((error) => {
    hostFault = messageOf(error);
  });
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
    { class: "panel gate", onsubmit: submitted((read) => play(read("name") || name)) },
    h("h2", {}, "Collect the gold before the bots do"),
    h("p", { class: "note" }, "Then kill the process that runs the match, and play on."),
    lobbyNews,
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
  const [gap, ...earlier] = match?.gaps ?? [];
  const room = match?.session.roomId;
  return panel(
    "failover",
    ["Host ", h("span", { id: "host", class: "mono note" }, host)],
    button("kill", "Kill host", host !== "" && !match?.news && kill, "danger solid"),
    !operatorToken() &&
      banner("warn", "To kill a host, open the link that ", h("code", {}, "roomd console"), " prints."),
    hostFault !== "" && banner("bad", `Not killed: ${hostFault}.`),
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
    room && h("footer", {}, h("a", { href: `/console/#/rooms/${room}` }, "See this room in the console")),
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
      said(seat.actor),
      seat.actor === session.actor && h("span", { class: "note" }, "you"),
      seat.inGrace &&
        badge(seat.graceDeadline ? `away, ${countdown(seat.graceDeadline - Date.now())} left` : "away", "warn"),
      h("strong", {}, scoreOf(seat)),
    );
  const players = session.seats.filter((seat) => !seat.spectator).sort((a, b) => scoreOf(b) - scoreOf(a));
  return panel(
    "scores",
    "Scores",
    button("leave", "Leave", () => match?.leave(), "quiet"),
    match?.botFault ? banner("warn", `No bots: ${match.botFault}.`) : false,
    h("ol", {}, players.map(line)),
  );
}

function draw(): void {
  const session = match?.session;
  const figure = (id: string, value: Child) => h("span", {}, `${id} `, h("strong", { id }, value));
  render(find("#overlay", HTMLElement), match ? match.news !== "" && banner("warn", match.news) : lobby());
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

render(find("#masthead", HTMLElement), masthead("arena", true));
const redeem = () =>
  redeemLink().catch((error) => {
    lobbyNews = banner("warn", `You can play, but ${messageOf(error)}.`);
  });
addEventListener("hashchange", redeem);
await redeem();
if (givenName) void play(givenName);
draw();
setInterval(draw, drawMs);
setInterval(() => match?.move(field.move(match.session)), inputMs);
requestAnimationFrame(animate);
void followHost();
