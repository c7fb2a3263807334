import { Client, type Session, type SessionEvent, type View } from "../../../../../sdk/ts/src/index.ts";
import { call, messageOf } from "../api.ts";

/** An interruption, as this player saw it. */
export interface Gap {
  number: number;
  cause: "reconnect" | "transfer" | "failover";
  epoch: number;
  /** From the last update before it to the first one after. */
  pauseMs: number;
  ticksLost: number;
}

const keptGaps = 4;

const guestToken = async (actor: string): Promise<string> =>
  (await call<{ token: string }>("POST", "/dev/guest", "", { actor })).token;

/** One player's time in an arena room, with a measure of each interruption. */
export class Match {
  readonly session: Session;
  /** Newest first. */
  gaps: Gap[] = [];
  /** What the player should know about the room just now. */
  news = "";
  botFault = "";
  private resumed: Gap["cause"] | undefined;
  private last: { view: View; at: number };

  static async join(actor: string): Promise<Match> {
    // A bot would take the seat of its namesake, and bots know each other by this prefix.
    if (actor.startsWith("bot-")) throw new Error('names that begin with "bot-" belong to the bots');
    await guestToken(actor); // a name that is refused fails here, where the SDK would retry it
    const client = new Client({ addrs: [location.origin], tokenSource: () => guestToken(actor) });
    try {
      const match = new Match(await client.joinOrCreate({ type: "arena" }));
      void match.session.done.then(() => client.close());
      return match;
    } catch (error) {
      client.close();
      throw error;
    }
  }

  private constructor(session: Session) {
    this.session = session;
    this.last = { view: session.view, at: performance.now() };
    session.on("*", (event) => this.hear(event));
    void this.inviteBots();
  }

  move(body: object): void {
    if (this.session.canSend) this.session.input("move", body);
  }

  leave(): void {
    this.session.leave().catch(() => {}); // a leave that fails closes the session, whose end is reported
  }

  private async inviteBots(): Promise<void> {
    try {
      await call("POST", "/dev/bots", await guestToken(this.session.actor), { room: this.session.roomId });
      this.botFault = "";
    } catch (error) {
      this.botFault = messageOf(error);
    }
  }

  private hear(event: SessionEvent): void {
    switch (event.type) {
      case "notice":
        this.news = event.action === "transfer" ? "The room is about to move to another host." : "";
        break;
      case "recovering":
        this.news = `Recovering: ${event.detail || "waiting for the room"}`;
        break;
      case "resumed":
        [this.news, this.resumed] = ["", event.cause];
        void this.inviteBots(); // they run in the router, which may have been restarted
        break;
      case "updated":
        this.measure(event.view, performance.now());
        break;
    }
  }

  private measure(view: View, at: number): void {
    if (this.resumed) {
      const gap = {
        number: (this.gaps[0]?.number ?? 0) + 1,
        cause: this.resumed,
        epoch: view.epoch,
        pauseMs: at - this.last.at,
        ticksLost: Math.max(0, this.last.view.tick - view.tick),
      };
      this.gaps = [gap, ...this.gaps].slice(0, keptGaps);
    }
    [this.resumed, this.last] = [undefined, { view, at }];
  }
}
