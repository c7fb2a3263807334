import { type Drain, type Host, now } from "../api.ts";
import { type Child, h, type Tag } from "../dom.ts";
import { killHost, mayKill } from "../kill.ts";
import { badge, button, count, countdown, userText } from "../parts.ts";
import { askToDrain, drainCall, plan } from "./drain.ts";
import { act, age, hasBuilds, type Shell } from "./page.ts";

export function killButton(shell: Shell, host: Host, label: string): Child {
  if (!shell.dev || host.external) return false;
  const kill = () => act(shell, `Killing ${host.name}…`, `Killed ${host.name}.`, killHost(host.name));
  return button("kill", label, host.state !== "unreachable" && mayKill() && kill, "danger", `Kill host ${host.name}`);
}

function progress(drain: Drain): Child {
  if (drain.rooms?.length) {
    const left = Date.parse(drain.deadline ?? "") - now();
    return [
      h("p", { class: "plan" }, left > 0 ? `Deadline in ${countdown(left)}.` : "The deadline has passed."),
      plan(drain.rooms, 3),
    ];
  }
  return h("p", { class: "plan" }, drain.exits ? "Drained: it is told to exit." : "Drained: it can be stopped.");
}

export function hostCard(shell: Shell, host: Host, drain: Drain | undefined, chosen: boolean, choose: () => void): Tag {
  const rooms = host.rooms?.length ?? 0;
  const facts = [
    host.external ? "dedicated server" : `pid ${host.pid ?? 0}`,
    host.startedAt && `started ${age(host.startedAt)} ago`,
    host.node && `Node ${host.node}`,
  ];
  // Until a game is deployed, no host needs Node.
  const noNode = hasBuilds(shell) && host.nodeProblem;
  const undrain = () =>
    act(shell, `Undraining ${host.name}…`, `${host.name} takes rooms again.`, drainCall("DELETE", host));
  return h(
    "article",
    { key: host.name, class: chosen ? "host chosen" : "host", "data-host": host.name },
    h("header", {}, h("h3", {}, host.name), badge(host.state)),
    h("p", { class: "figure" }, h("strong", {}, count(rooms)), rooms === 1 ? " room" : " rooms"),
    h("p", { class: "note" }, facts.filter(Boolean).join(" · ")),
    h("p", { class: "note" }, host.games?.map((game) => game.name).join(", ")),
    !!noNode && h("p", { class: "warning" }, "Runs no TypeScript games: ", userText(noNode), "."),
    drain && progress(drain),
    h(
      "footer",
      {},
      button(
        "choose",
        chosen ? "Show all" : "Show rooms",
        choose,
        "",
        chosen ? undefined : `Show rooms of ${host.name}`,
      ),
      host.state === "draining"
        ? button("drain", "Undrain", undrain, "", `Undrain ${host.name}`)
        : button("drain", "Drain", () => askToDrain(shell, host), "", `Drain ${host.name}`),
      killButton(shell, host, "Kill host"),
    ),
  );
}
