import { RoomdError } from "./errors.ts";
import { bounded } from "./wait.ts";

const askMs = 2000;

/**
 * Finds out why WebSockets to one router do not open, which a browser keeps from the page.
 *
 * After two failures it asks over plain HTTP. If the router answers and the next WebSocket fails too, something between
 * them stops WebSockets. Fewer tries would blame a balancer that sends every other request to a dead router.
 */
export class Diagnosis {
  readonly #router: string;
  #failures = 0;
  /** How the router's address answered a plain request, just before the latest try. */
  #status: number | undefined;

  constructor(router: string) {
    this.#router = router;
  }

  /** Takes why a WebSocket did not open, and returns what to report. */
  async explain(cause: unknown, life: AbortSignal): Promise<unknown> {
    const status = this.#status;
    this.#status = ++this.#failures % 2 === 0 ? await this.#ask(life) : undefined;
    if (status === 426) {
      const fix = "a proxy on the way must pass the Upgrade and Connection headers";
      return new RoomdError("wrong_address", `the router answers HTTP, but no WebSocket reaches it: ${fix}`);
    }
    const latest = this.#status ?? status;
    return latest && latest !== 426 ? new Error(`/v1/play answers with HTTP status ${latest}`) : cause;
  }

  #ask(life: AbortSignal): Promise<number | undefined> {
    return bounded([life], askMs, async (signal) => {
      const response = await fetch(`${this.#router}/v1/play`, { signal, cache: "no-store" });
      await response.body?.cancel();
      return response.status;
    }).catch(() => undefined);
  }
}
