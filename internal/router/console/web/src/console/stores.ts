import type { StoreProblem } from "../api.ts";
import { h, type Tag } from "../dom.ts";
import { banner, userText } from "../parts.ts";

const names: Record<string, string> = { nats: "NATS" };

/** Whether a problem keeps all rooms, or some, from being stored. */
export const isOutage = ({ failing, code }: StoreProblem): boolean => failing || code === "sick_stream";

export const storeBanner = (problem: StoreProblem): Tag =>
  banner(
    isOutage(problem) ? "bad" : "warn",
    h("strong", {}, `${names[problem.store] ?? problem.store}: ${problem.code.replaceAll("_", " ")}. `),
    userText(problem.detail),
  );
