import type { StoreProblem } from "../api.ts";
import { h, type Tag } from "../dom.ts";
import { banner, userText } from "../parts.ts";

const names: Record<string, string> = { nats: "NATS" };

export const storeBanner = ({ store, code, detail, failing }: StoreProblem): Tag =>
  banner(
    failing ? "bad" : "warn",
    h("strong", {}, `${names[store] ?? store}: ${code.replaceAll("_", " ")}. `),
    userText(detail),
  );
