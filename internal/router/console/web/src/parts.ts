// What the pages have in common: formatted numbers, and small pieces of layout.
import { type Child, h, type Tag } from "./dom.ts";

const numbers = new Intl.NumberFormat("en");

export const count = (n: number | string | bigint): string => numbers.format(BigInt(n));

export const plural = (n: number, noun: string): string => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** A length of time, roughly. */
export function span(seconds: number): string {
  if (seconds < 1) return `${Math.max(0, Math.round(seconds * 1000))} ms`;
  if (seconds < 10) return `${Number(seconds.toFixed(1))} s`;
  if (seconds < 120) return `${Math.floor(seconds)} s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min`;
  if (seconds < 172_800) return `${Math.floor(seconds / 3600)} h`;
  return plural(Math.floor(seconds / 86_400), "day");
}

/** A length of time in its two largest units, such as "2 days 23 h". */
export function duration(seconds: number): string {
  if (seconds < 60) return span(seconds);
  const [s, min, hours, days] = [seconds % 60, (seconds / 60) % 60, (seconds / 3600) % 24, seconds / 86_400];
  const units: [number, (n: number) => string][] = [
    [days, (n) => plural(n, "day")],
    [hours, (n) => `${n} h`],
    [min, (n) => `${n} min`],
    [s, (n) => `${n} s`],
  ];
  const largest = units.findIndex(([n]) => n >= 1);
  return units
    .slice(largest, largest + 2)
    .filter(([n]) => n >= 1)
    .map(([n, words]) => words(Math.floor(n)))
    .join(" ");
}

export const countdown = (ms: number): string => (ms > 0 ? duration(Math.ceil(ms / 1000)) : "0 s");

export type Tone = "good" | "warn" | "bad" | "info" | "plain";

const tones: Record<string, Tone> = {
  ready: "good",
  running: "good",
  connected: "good",
  protected: "good",
  current: "good",
  active: "good",
  starting: "info",
  reserved: "info",
  transfer: "info",
  draining: "warn",
  degraded: "warn",
  recovering: "warn",
  unprotected: "warn",
  failover: "warn",
  unreachable: "bad",
  failing: "bad",
  paused: "bad",
  stopped: "bad",
};

export const badge = (word: string, tone = tones[word] ?? "plain"): Tag => h("span", { class: `badge ${tone}` }, word);

export const banner = (tone: Tone, ...content: Child[]): Tag =>
  h("p", { class: `banner ${tone}`, role: tone === "bad" ? "alert" : "status" }, content);

export const empty = (title: string, ...hint: Child[]): Tag =>
  h("div", { class: "empty" }, h("strong", {}, title), h("p", {}, hint));

/** Users' text, isolated so that right-to-left text cannot reorder the words around it. */
export const userText = (text: string): Tag => h("bdi", {}, text);

export const stat = (id: string, label: string, value: Child, note?: Child): Tag =>
  h(
    "div",
    { class: "stat", key: id },
    h("dt", {}, label),
    h("dd", { id }, value),
    note && h("dd", { class: "note" }, note),
  );

export const panel = (id: string, title: Child, tools: Child, ...content: Child[]): Tag =>
  h("section", { id, class: "panel" }, h("header", {}, h("h2", {}, title), tools), content);

export function table(columns: string[], rows: Tag[]): Tag {
  const head = columns.map((column) => h("th", { scope: "col" }, column));
  return h("div", { class: "scroll" }, h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, rows)));
}

export const row = (key: string, ...cells: Child[]): Tag =>
  h(
    "tr",
    { key },
    cells.map((cell) => h("td", {}, cell)),
  );

/** A button that stays in the tab order while it cannot be used, so that focus is never lost. */
export const button = (id: string, label: Child, press: (() => void) | false, kind = "", name?: string): Tag =>
  h(
    "button",
    {
      key: id,
      "data-do": id,
      type: "button",
      class: kind,
      "aria-label": name,
      "aria-disabled": !press && "true",
      onclick: press,
    },
    label,
  );

export type Place = "cluster" | "queues" | "builds" | "timeline" | "arena";

/** What a cluster has, and so which pages are offered. */
export interface Features {
  dev: boolean;
  deployed?: boolean;
}

export function masthead(here: Place | undefined, { dev, deployed }: Features, ...tools: Child[]): Child {
  const link = (place: Place, href: string, label: string) =>
    h("a", { href, "aria-current": here === place && "page" }, label);
  return [
    h("span", { class: "brand" }, h("img", { src: "../console/icon.svg", alt: "" }), "roomd", dev && badge("dev")),
    h(
      "nav",
      { "aria-label": "Pages" },
      link("cluster", "../console/#/", "Cluster"),
      link("queues", "../console/#/queues", "Queues"),
      (deployed || here === "builds") && link("builds", "../console/#/builds", "Builds"),
      link("timeline", "../console/#/timeline", "Timeline"),
      dev && link("arena", "../arena/", "Arena"),
    ),
    h("div", { class: "tools" }, tools),
  ];
}
