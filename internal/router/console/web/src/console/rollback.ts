import { type Build, call } from "../api.ts";
import { h } from "../dom.ts";
import { operatorToken } from "../operator.ts";
import { banner, userText } from "../parts.ts";
import { ask } from "./dialog.ts";
import { age, type Shell } from "./page.ts";

/** The router answers once it has tried the build on every room's snapshot. */
const trialTimeoutMs = 300_000;

export function askToRollBack(shell: Shell, from: Build, to: Build): void {
  const stands = ({ id, state }: Build) => shell.builds.value?.find((build) => build.id === id)?.state === state;
  // A rollback withdraws every later build, and so would undo a deploy that the operator has not seen.
  const unchanged = () => stands(from) && stands(to);
  const named = ({ id, version = 0, deployedAt }: Build) => [
    h("span", { class: "mono" }, id),
    ` (version ${version}, deployed ${age(deployedAt)} ago)`,
  ];
  ask(shell, {
    title: ["Roll back ", userText(from.game), "?"],
    verb: "Roll back",
    body: () => [
      !unchanged() && banner("warn", "The game's builds have changed since this was asked."),
      h("p", {}, "Rooms move from ", named(from), " to ", named(to), "."),
      h(
        "p",
        { class: "note" },
        "That build is first tried on the rooms' snapshots. If it would drop state, nothing changes.",
      ),
    ],
    ready: unchanged,
    async agreed() {
      const path = `/v1/builds/${encodeURIComponent(to.id)}/deploy`;
      await call("POST", path, operatorToken(), { rollback: true }, AbortSignal.timeout(trialTimeoutMs));
      shell.notify("good", `${from.game} is going back to build ${to.id}.`);
      return true;
    },
  });
}
