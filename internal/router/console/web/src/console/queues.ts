// The matchmaking queues. Each is a room, whose properties hold its figures.
import { call, type Room } from "../api.ts";
import { type Child, h, type Tag } from "../dom.ts";
import { operatorToken } from "../operator.ts";
import { badge, banner, count, empty, panel, plural, row, span, stat, table, userText } from "../parts.ts";
import { finding, type Page, Pager, type Shell } from "./page.ts";

const queueType = "roomd.queue";
const keyPrefix = "queue/";
const maxQueues = 1000;

const isQueue = ({ type, phase, key = "", createdBy }: Room): boolean =>
  type === queueType &&
  phase !== "closed" &&
  key.startsWith(keyPrefix) &&
  (createdBy === "operator" || createdBy === "backend");

const nameOf = ({ key = "" }: Room): string => key.slice(keyPrefix.length);

const problemOf = (queue: Room): string => queue.properties?.["roomd.problem"] ?? "";

/** It is 0 until the queue has reported. */
function figure(queue: Room, property: string): number {
  const n = Number(queue.properties?.[property]);
  return Number.isSafeInteger(n) ? n : 0;
}

/** What a queue makes, such as "2 teams of 3 in arena". */
function matchOf(queue: Room): string {
  try {
    const { teams, team_size: size, type } = JSON.parse(queue.properties?.declaration ?? "");
    const who = teams === 1 || size === 1 ? plural(teams * size, "player") : `${count(teams)} teams of ${count(size)}`;
    return `${who} in ${type}`;
  } catch {
    return "–";
  }
}

/** One line for each of a cluster's rooms that is a queue with a problem. */
export const queueBanners = (rooms: Room[]): Child =>
  rooms
    .filter((room) => isQueue(room) && problemOf(room) !== "")
    .map((queue) =>
      banner(
        "bad",
        h("strong", {}, "Queue ", userText(nameOf(queue))),
        " has a problem. ",
        h("a", { href: "#/queues" }, "See the queues"),
      ),
    );

function queueRow(queue: Room): Tag {
  const of = (property: string) => figure(queue, property);
  return row(
    queue.id,
    h("a", { href: `#/rooms/${encodeURIComponent(queue.id)}` }, userText(nameOf(queue))),
    queue.phase === "running" && problemOf(queue) !== "" ? badge("failing") : badge(queue.phase),
    [count(of("players")), of("tickets") !== of("players") && `, on ${plural(of("tickets"), "ticket")}`],
    of("tickets") > 0 ? span(of("longest_wait_ms") / 1000) : "–",
    of("matched_total") > 0 ? span(of("typical_wait_ms") / 1000) : "–",
    count(of("matches_total")),
    count(of("cancelled_total")),
    matchOf(queue),
  );
}

function totals(queues: Room[]): Tag {
  const sum = (property: string) => queues.reduce((total, queue) => total + figure(queue, property), 0);
  const wait = (queue: Room) => figure(queue, "longest_wait_ms");
  const [slowest] = queues.filter((queue) => figure(queue, "tickets") > 0).sort((a, b) => wait(b) - wait(a));
  return h(
    "dl",
    { class: "stats" },
    stat("waiting-count", "Players waiting", count(sum("players")), `on ${plural(sum("tickets"), "ticket")}`),
    slowest
      ? stat("longest-wait", "Longest wait", span(wait(slowest) / 1000), ["in ", userText(nameOf(slowest))])
      : stat("longest-wait", "Longest wait", "–", "nobody is waiting"),
    stat("match-count", "Matches", count(sum("matches_total")), `from ${plural(sum("matched_total"), "ticket")}`),
    stat("cancelled-count", "Cancelled tickets", count(sum("cancelled_total")), "since the queues were made"),
  );
}

const noQueues = (): Tag =>
  empty(
    "No queues",
    "A queue gathers players into matches. Put ",
    h("code", {}, "{name: duel, type: TYPE, teams: 2, team_size: 1}"),
    " in a YAML file, and run ",
    h("code", {}, "roomd queues apply FILE"),
    ".",
  );

const columns = ["Queue", "State", "Players waiting", "Longest wait", "Typical wait", "Matches", "Cancelled", "Makes"];

export function queuesPage(shell: Shell): Page {
  const pager = new Pager(shell);
  let queues: Room[] = [];
  let more = false;
  const problems = () =>
    queues
      .filter(problemOf)
      .map((queue) => finding(queue.id, "bad", userText(nameOf(queue)), [userText(problemOf(queue))]));
  return {
    place: "queues",
    title: "Queues",
    async load() {
      const path = `/v1/rooms?type=${queueType}&pageSize=${maxQueues}`;
      const page = await call<{ rooms?: Room[]; nextPageToken?: string }>("GET", path, operatorToken());
      queues = (page.rooms ?? []).filter(isQueue).sort((a, b) => nameOf(a).localeCompare(nameOf(b)));
      more = !!page.nextPageToken;
    },
    view: () => [
      h("h1", { tabindex: -1 }, "Queues"),
      queues.length > 0 && totals(queues),
      panel(
        "queues",
        "Matchmaking",
        queues.length > 0 &&
          h("span", { class: "note" }, "The typical wait is the median of the latest matched tickets"),
        more && banner("warn", `This page counts only the first ${count(maxQueues)} queues.`),
        queues.some(problemOf) && h("ul", { class: "plan" }, problems()),
        queues.length === 0 ? noQueues() : pager.view(queues, (shown) => table(columns, shown.map(queueRow))),
      ),
    ],
  };
}
