import { readFileSync } from "node:fs";
import { parse } from "yaml";

/** The data that Go's tests read too. */
export const sharedFolder = new URL("../../../test/scenarios/testdata/", import.meta.url);

export function sharedText(name: string): string {
  return readFileSync(new URL(name, sharedFolder), "utf8");
}

export function shared<T>(name: string): T {
  return parse(sharedText(name));
}
