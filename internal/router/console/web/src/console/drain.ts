// A drain's plan, and the question that shows it.
import { call, type Drain, type DrainRoom, type Host, messageOf } from "../api.ts";
import { type Child, h, type Tag } from "../dom.ts";
import { operatorToken } from "../operator.ts";
import { banner, count, plural, type Tone, userText } from "../parts.ts";
import { ask, drawDialog } from "./dialog.ts";
import { roomLink, type Shell } from "./page.ts";

export const drainCall = (method: string, host: Host, body?: object): Promise<{ drain?: Drain }> =>
  call(method, `/v1/hosts/${encodeURIComponent(host.name)}/drain`, operatorToken(), body);

const worstFirst: Tone[] = ["bad", "warn", "good"];
/** How long a changed plan shows before it can be agreed to, so that a double click cannot. */
const readingMs = 1000;
const retryMs = 1000;

function effectOf({ action, atDeadline }: DrainRoom): [Tone, string] {
  if (atDeadline === "close") return ["bad", "will be ended at the deadline"];
  if (atDeadline === "wait") return ["bad", "will be stopped at the deadline"];
  if (atDeadline) return ["warn", "will be interrupted at the deadline"];
  return action === "transfer" ? ["good", "will move, losing nothing"] : ["warn", "cannot move"];
}

/** Rooms with the same outcome are shown together. */
const outcomeOf = (room: DrainRoom): string => (room.action === "transfer" ? "" : (room.detail ?? room.action));

/** Shows each outcome, and names the first few rooms that have it. */
export function plan(rooms: DrainRoom[], named: number): Tag {
  const groups = new Map<string, { tone: Tone; effect: string; rooms: DrainRoom[] }>();
  for (const room of rooms) {
    const [tone, effect] = effectOf(room);
    const group = groups.get(outcomeOf(room)) ?? { tone, effect, rooms: [] };
    groups.set(outcomeOf(room), group);
    group.rooms.push(room);
  }
  const line = ({ id, type, players = 0 }: DrainRoom) =>
    h("li", { key: id }, roomLink(id), ` ${type}, ${plural(players, "player")}`);
  const items = [...groups]
    .sort(([, a], [, b]) => worstFirst.indexOf(a.tone) - worstFirst.indexOf(b.tone))
    .map(([outcome, { tone, effect, rooms }]) =>
      h(
        "li",
        { key: outcome, class: tone },
        h("strong", {}, `${plural(rooms.length, "room")} ${effect}`),
        outcome !== "" && h("p", { class: "note" }, userText(`${outcome.charAt(0).toUpperCase()}${outcome.slice(1)}.`)),
        h(
          "ul",
          {},
          rooms.slice(0, named).map(line),
          rooms.length > named && h("li", { class: "note" }, `and ${count(rooms.length - named)} more`),
        ),
      ),
    );
  return h("ul", { class: "plan" }, items);
}

/**
 * Whether a plan holds something that the operator has not seen. On a busy host rooms never stop coming, so once
 * the question has been put again, only a new kind of outcome counts.
 */
function hasUnseenChanges(fresh: Drain, shown: Drain, askedAgain: boolean): boolean {
  const key = (room: DrainRoom) => `${askedAgain ? room.type : room.id} ${outcomeOf(room)}`;
  const seen = new Set(shown.rooms?.map(key));
  return fresh.incarnation !== shown.incarnation || (fresh.rooms ?? []).some((room) => !seen.has(key(room)));
}

export function askToDrain(shell: Shell, host: Host): void {
  let shown: Drain | undefined;
  let failure = "";
  let changedAt: number | undefined;
  const preview = async () => (await drainCall("POST", host, { dryRun: true })).drain;
  const planView = (): Child => {
    if (failure) return banner("bad", `There is no plan to show: ${failure}.`);
    if (!shown) return h("p", { class: "note" }, "Waiting for the plan…");
    return [
      changedAt !== undefined && banner("warn", "The plan has changed, so nothing was done. This is the new one."),
      h(
        "p",
        { id: "afterwards" },
        shown.exits
          ? "It gets no new rooms, and is told to exit once it is empty. Undraining does not start it again."
          : "It gets no new rooms until it restarts or is undrained.",
      ),
      shown.rooms?.length ? plan(shown.rooms, 20) : h("p", {}, "It has no rooms."),
    ];
  };
  const deadline = h("input", { name: "minutes", type: "number", value: 10, min: 1, max: 43_200, required: true });
  const asking = ask(shell, {
    title: [host.external ? "Drain the dedicated server " : "Drain ", userText(host.name), "?"],
    verb: "Drain",
    body: () => [planView(), h("label", {}, "Deadline, in minutes", deadline)],
    ready: () => shown !== undefined && (changedAt === undefined || performance.now() - changedAt > readingMs),
    async agreed(field): Promise<boolean> {
      const fresh = await preview();
      if (!asking() || !fresh || !shown) return false;
      if (hasUnseenChanges(fresh, shown, changedAt !== undefined)) {
        [shown, changedAt] = [fresh, performance.now()];
        return false;
      }
      await drainCall("POST", host, { deadline: Number(field("minutes")) * 60 });
      shell.notify("good", `Draining ${host.name}.`);
      return true;
    },
  });
  // Without etcd there is no plan, so it is asked for until there is one.
  const fetchPlan = async () => {
    try {
      [shown, failure] = [await preview(), ""];
    } catch (error) {
      failure = messageOf(error);
      setTimeout(() => asking() && fetchPlan(), retryMs);
    }
    drawDialog();
  };
  void fetchPlan();
}
