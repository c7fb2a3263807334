import { call, type Drain, type Host, killHost, messageOf, now } from "../api.ts";
import { type Child, h, type Tag } from "../dom.ts";
import { operatorToken } from "../operator.ts";
import { badge, banner, button, count, plural, said, span } from "../parts.ts";
import { ask } from "./dialog.ts";
import { age, type Shell } from "./page.ts";

export const drainCall = (method: string, host: Host, body?: object): Promise<{ drain?: Drain }> =>
  call(method, `/v1/hosts/${encodeURIComponent(host.name)}/drain`, operatorToken(), body);

function plan(drain: Drain | undefined): Child {
  const doing = (action: string) => drain?.rooms?.filter((room) => room.action === action) ?? [];
  const [move, finish, blocked] = [doing("transfer"), doing("finish"), doing("blocked")];
  return h(
    "ul",
    { class: "plan" },
    !drain?.rooms?.length && h("li", {}, "It has no rooms."),
    move.length > 0 && h("li", {}, `${plural(move.length, "room")} will move, losing nothing.`),
    finish.length > 0 && h("li", {}, `${plural(finish.length, "room")} will play on until the deadline.`),
    blocked.length > 0 &&
      h("li", {}, `${plural(blocked.length, "room")} cannot move: `, said(blocked[0]?.detail ?? "")),
  );
}

async function askToDrain(shell: Shell, host: Host): Promise<void> {
  const outlook = await drainCall("POST", host, { dryRun: true }).then(
    ({ drain }) => plan(drain),
    (error) => banner("bad", `There is no plan to show: ${messageOf(error)}.`),
  );
  const deadline = h("input", { name: "minutes", type: "number", value: 10, min: 1, max: 43_200, required: true });
  const body = [
    h("p", {}, "It gets no new rooms until it restarts or is undrained."),
    outlook,
    h("label", {}, "Deadline for rooms that play on, in minutes", deadline),
  ];
  ask(["Drain ", said(host.name), "?"], body, "Drain", (field) =>
    shell.act(`Draining ${host.name}.`, drainCall("POST", host, { deadline: Number(field("minutes")) * 60 })),
  );
}

export const killButton = (shell: Shell, host: Host): Child =>
  shell.dev &&
  !host.external &&
  button(
    "kill",
    "Kill host",
    host.state !== "unreachable" && (() => shell.act(`Killed ${host.name}.`, killHost(operatorToken(), host.name))),
    "danger",
    `Kill host ${host.name}`,
  );

export function hostCard(shell: Shell, host: Host, drain: Drain | undefined, chosen: boolean, choose: () => void): Tag {
  const rooms = host.rooms?.length ?? 0;
  const facts = [
    host.external ? "dedicated server" : `pid ${host.pid ?? 0}`,
    host.startedAt && `started ${age(host.startedAt)} ago`,
    rooms > 0 && drain?.deadline && `deadline in ${span((Date.parse(drain.deadline) - now()) / 1000)}`,
  ];
  const undrain = () => shell.act(`${host.name} takes rooms again.`, drainCall("DELETE", host));
  return h(
    "article",
    { key: host.name, class: chosen ? "host chosen" : "host", "data-host": host.name },
    h("header", {}, h("h3", {}, host.name), badge(host.state)),
    h("p", { class: "figure" }, h("strong", {}, count(rooms)), rooms === 1 ? " room" : " rooms"),
    h("p", { class: "note" }, facts.filter(Boolean).join(" · ")),
    h("p", { class: "note" }, host.games?.map((game) => game.name).join(", ")),
    drain && (drain.rooms?.length ? plan(drain) : h("p", { class: "plan" }, "Drained: it can be stopped.")),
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
      killButton(shell, host),
    ),
  );
}
