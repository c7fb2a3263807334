// Killing a host of `roomd dev`. Its rooms are on the next host within one double click, and that host's button is
// then under the pointer, so every such button is disabled for a moment after a kill.
import { call } from "./api.ts";
import { operatorToken } from "./operator.ts";

const cooldownMs = 2000;
let disabledUntil = 0;

export const mayKill = (): boolean => performance.now() >= disabledUntil;

export function killHost(host: string): Promise<unknown> {
  disabledUntil = performance.now() + cooldownMs;
  return call("POST", "/dev/kill", operatorToken(), { host });
}
