// The endpoints to which events are posted, and what keeps events from them.
import { now, type Webhook } from "../api.ts";
import { type Child, h, type Tag } from "../dom.ts";
import { badge, banner, count, panel, plural, row, table, userText } from "../parts.ts";
import { age, type BackgroundRead, finding } from "./page.ts";

const lossNewsMs = 86_400_000;

const lostLately = ({ status }: Webhook): boolean => !!status?.lostAt && now() - Date.parse(status.lostAt) < lossNewsMs;

/** One line for each endpoint that is not getting its events. */
export function webhookBanners(hooks: Webhook[] = []): Child {
  return hooks.map((hook) => {
    const name = h("strong", {}, `Webhook ${hook.name}`);
    if (lostLately(hook)) return banner("bad", name, " has lost events.");
    if (hook.state === "failing") return banner("bad", name, " is failing.");
    return hook.state === "paused" && banner("warn", name, " is paused.");
  });
}

const webhookRow = ({ name, state, type, waiting, url, status = {} }: Webhook): Tag =>
  row(
    name,
    name,
    badge(state),
    type ? userText(type) : "all",
    waiting === undefined ? "?" : [count(waiting), !!status.waitingSince && `, for ${age(status.waitingSince)}`],
    status.deliveredAt ? `${age(status.deliveredAt)} ago` : "–",
    h("span", { class: "clipped" }, userText(url)),
  );

function failures({ name, status = {} }: Webhook): Child {
  const lines: Child[] = (status.failures ?? []).map(({ eventId, tries, since, error }) => [
    h("span", { class: "mono" }, eventId),
    ` has failed ${plural(tries, "time")} in ${age(since)}: `,
    userText(error),
  ]);
  if (status.problem) lines.push(["Its events cannot be read: ", userText(status.problem)]);
  return lines.length > 0 && finding(`failures ${name}`, "bad", `Events are not reaching ${name}`, lines);
}

function losses(hook: Webhook): Child {
  const { lost, lostAt, lostDetail = "" } = hook.status ?? {};
  if (!lostAt) return false;
  const lines = [`${age(lostAt)} ago: ${lostDetail}`];
  if (lost) lines.push(`Up to ${plural(lost, "event")} expired in all`);
  return finding(`losses ${hook.name}`, lostLately(hook) ? "bad" : "plain", `${hook.name} has lost events`, lines);
}

/** Shows nothing in a cluster with no endpoint. */
export function webhookPanel({ value: hooks = [], fault }: BackgroundRead<Webhook[]>): Child {
  if (hooks.length === 0) return false;
  const findings = hooks.flatMap((hook) => [losses(hook), failures(hook)]);
  return panel(
    "webhooks",
    "Webhooks",
    h("span", { class: "note" }, "Manage them with ", h("code", {}, "roomd webhooks")),
    fault !== "" && banner("warn", `This is out of date: ${fault}.`),
    findings.some(Boolean) && h("ul", { class: "plan" }, findings),
    table(["Name", "State", "Type", "Waiting", "Delivered", "URL"], hooks.map(webhookRow)),
  );
}
