// The servers that games call, and why calls to them fail.
import type { Backend } from "../api.ts";
import { type Child, h, type Tag } from "../dom.ts";
import { badge, banner, panel, row, table, userText } from "../parts.ts";
import { age, type BackgroundRead, finding } from "./page.ts";

/** One line for each backend that is not answering calls. */
export function backendBanners(backends: Backend[] = []): Child {
  return backends.map(
    ({ name, state }) =>
      state !== "active" &&
      banner(state === "failing" ? "bad" : "warn", h("strong", {}, `Backend ${name}`), ` is ${state}.`),
  );
}

const ago = (time?: string): string => (time ? `${age(time)} ago` : "–");

const backendRow = ({ name, state, url, status = {} }: Backend): Tag =>
  row(
    name,
    name,
    badge(state),
    ago(status.answeredAt),
    ago(status.failedAt),
    h("span", { class: "clipped" }, userText(url)),
  );

const failure = ({ name, state, status = {} }: Backend): Child =>
  state === "failing" && finding(name, "bad", `The latest call to ${name} failed`, [userText(status.error ?? "")]);

/** Shows nothing in a cluster with no backend. */
export function backendPanel({ value: backends = [], fault }: BackgroundRead<Backend[]>): Child {
  if (backends.length === 0) return false;
  const findings = backends.map(failure);
  return panel(
    "backends",
    "Backends",
    h("span", { class: "note" }, "Manage them with ", h("code", {}, "roomd backends")),
    fault !== "" && banner("warn", `This is out of date: ${fault}.`),
    findings.some(Boolean) && h("ul", { class: "plan" }, findings),
    table(["Name", "State", "Last answer", "Last failure", "URL"], backends.map(backendRow)),
  );
}
