// Killing a host of `roomd dev`. Its rooms are on the next host within one double click, and that host's button is
// then under the pointer, so every such button rests after a kill.
import { call } from "./api.ts";
import { operatorToken } from "./operator.ts";

const restMs = 2000;
let restsUntil = 0;

export const mayKill = (): boolean => performance.now() >= restsUntil;

export function killHost(host: string): Promise<unknown> {
  restsUntil = performance.now() + restMs;
  return call("POST", "/dev/kill", operatorToken(), { host });
}
