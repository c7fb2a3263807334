// The deployed games: their builds, and how far each rollout has come.
import type { Build } from "../api.ts";
import { type Child, h, type Tag } from "../dom.ts";
import { badge, banner, button, count, empty, panel, plural, row, type Tone, table, userText } from "../parts.ts";
import { age, finding, type Page, roomLink, type Shell } from "./page.ts";
import { askToRollBack } from "./rollback.ts";

/** Each game's builds, newest first. */
function byGame(builds: Build[] = []): [string, Build[]][] {
  const games = new Map<string, Build[]>();
  for (const build of builds) games.set(build.game, [...(games.get(build.game) ?? []), build]);
  return [...games];
}

const currentOf = (builds: Build[]): Build | undefined => builds.find(({ state }) => state === "current");

const buildId = (id: string): Tag => h("span", { class: "mono" }, id);

function size(bytes = 0): string {
  return bytes < 1 << 20 ? `${count(Math.ceil(bytes / 1024))} KiB` : `${(bytes / (1 << 20)).toFixed(1)} MiB`;
}

const buildRow = (build: Build): Tag =>
  row(
    build.id,
    buildId(build.id),
    badge(build.state),
    count(build.rooms ?? 0),
    build.version ?? 0,
    size(build.size),
    age(build.deployedAt),
    build.deployedBy ? h("span", { class: "clipped" }, userText(build.deployedBy)) : "–",
  );

/** Shows nothing once every room is on the build. */
function progress({ rooms: moved = 0, rollout = {} }: Build): Child {
  const { moving = 0, finishing = 0, blocked = 0 } = rollout;
  const all = moved + moving + finishing + blocked;
  if (moved === all) return false;
  const part = (n: number, words: string, tone: Tone) => n > 0 && badge(`${count(n)} ${words}`, tone);
  return h(
    "div",
    { class: "rollout" },
    h("progress", { max: all, value: moved, "aria-hidden": "true" }),
    h("strong", {}, `${count(moved)} of ${plural(all, "room")} moved`),
    part(moving, "moving", "info"),
    part(finishing, "finishing on an older build", "plain"),
    part(blocked, "blocked", "bad"),
  );
}

function blockedRooms({ rollout = {} }: Build): Child {
  const { blocked = 0, blockedRooms: named = [] } = rollout;
  if (blocked === 0) return false;
  const lines: Child[] = named.map(({ id, detail }) => [roomLink(id), " ", userText(detail)]);
  if (blocked > named.length) lines.push(h("span", { class: "note" }, `and ${count(blocked - named.length)} more`));
  return finding("blocked", "bad", `${plural(blocked, "room")} cannot move to the current build`, lines);
}

const maxHostsNamed = 10;

function unableHosts({ id, problems = [] }: Build): Child {
  if (problems.length === 0) return false;
  const lines: Child[] = problems.slice(0, maxHostsNamed).map(userText);
  const more = problems.length - lines.length;
  if (more > 0) lines.push(h("span", { class: "note" }, `and ${count(more)} more`));
  return finding(`hosts ${id}`, "warn", [`${plural(problems.length, "host")} cannot run `, buildId(id)], lines);
}

function whyStopped({ id, detail }: Build, laterBuilds: number): Child {
  const title = [buildId(id), " was stopped and rolled back"];
  return !!detail && finding(`stopped ${id}`, laterBuilds === 0 ? "bad" : "plain", title, [userText(detail)]);
}

function gamePanel(shell: Shell, game: string, builds: Build[]): Tag {
  const current = currentOf(builds);
  const previous = builds.find(({ state }) => state === "previous");
  const rollBack = current && previous ? () => askToRollBack(shell, current, previous) : false;
  const findings = [current && blockedRooms(current), ...builds.map(whyStopped), ...builds.map(unableHosts)];
  return panel(
    `game-${game}`,
    userText(game),
    [
      !previous && h("span", { class: "note" }, "No build to go back to"),
      button("rollback", "Roll back", rollBack, "danger", `Roll back ${game}`),
    ],
    current && progress(current),
    findings.some(Boolean) && h("ul", { class: "plan" }, findings),
    table(["Build", "State", "Rooms", "Version", "Size", "Age", "Deployed by"], builds.map(buildRow)),
  );
}

/** One line for each game whose deploy is under way or went wrong. */
export function deployBanners(all: Build[] | undefined): Child {
  return byGame(all).map(([game, builds]) => {
    const { moving = 0, blocked = 0 } = currentOf(builds)?.rollout ?? {};
    const line = (tone: Tone, words: string) =>
      banner(tone, userText(game), `: ${words}. `, h("a", { href: "#/builds" }, "See its builds"));
    if (builds[0]?.state === "stopped") return line("warn", "its newest build failed rooms, and was rolled back");
    if (blocked > 0) return line("warn", `${plural(blocked, "room")} cannot move to its current build`);
    return moving > 0 && line("info", `${plural(moving, "room")} yet to move to its current build`);
  });
}

export function buildsPage(shell: Shell): Page {
  const none = empty("No game is deployed", "Ship one with ", h("code", {}, "roomd deploy game.ts"), ".");
  return {
    place: "builds",
    title: "Builds",
    async load() {}, // the shell reads the builds for every page
    view: () => [
      h("h1", { tabindex: -1 }, "Builds"),
      shell.builds.fault !== "" && banner("bad", `The builds cannot be read now: ${shell.builds.fault}.`),
      shell.builds.value?.length === 0 && h("section", { class: "panel" }, none),
      byGame(shell.builds.value).map(([game, builds]) => gamePanel(shell, game, builds)),
    ],
  };
}
