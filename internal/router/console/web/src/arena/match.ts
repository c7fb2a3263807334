import { Client, type Session, type SessionEvent } from "../../../../../../sdk/ts/src/index.ts";
import { call, Refusal, router } from "../api.ts";
import { Gaps } from "./gaps.ts";

const joinMs = 10_000;
/** How long the cluster may take to notice that a page was closed or reloaded. */
const noticeMs = 2000;
const noticePollMs = 100;
const visible = /[^\p{White_Space}\p{Default_Ignorable_Code_Point}\p{Cc}\u2800]/u;

const guestToken = async (actor: string, signal?: AbortSignal): Promise<string> =>
  (await call<{ token: string }>("POST", "/dev/guest", "", { actor }, signal)).token;

/** The name under which this page last played. Its seat may look taken while the page is still leaving it. */
let ownName = "";

/** A guest may take any name, and would throw out whoever is playing under it. */
async function checkUnused(client: Client, actor: string, signal: AbortSignal): Promise<void> {
  for (const until = performance.now() + noticeMs; ; ) {
    const rooms = (await client.actorRooms({ signal })).filter((room) => room.type === "arena");
    if (!rooms.some((room) => room.seats.some((seat) => seat.actor === actor && !seat.inGrace))) return;
    if (performance.now() > until) throw new Refusal("name_in_use", "the name is in use");
    await new Promise((resolve) => setTimeout(resolve, noticePollMs));
  }
}

/** One player's time in an arena room. */
export class Match {
  readonly session: Session;
  readonly gaps: Gaps;
  botless = false;
  private left = false;
  private moving = false;
  private recovering = false;

  /** Joins the room with this id or, with none, any. */
  static async join(actor: string, room: string | null): Promise<Match> {
    if (!visible.test(actor)) throw new Refusal("blank_name", "the name is blank");
    // A bot would take the seat of its namesake, and bots know each other by this prefix.
    if (actor.startsWith("bot-")) throw new Refusal("bot_name", "the name is a bot's");
    const signal = AbortSignal.timeout(joinMs);
    await guestToken(actor, signal); // a name that is refused fails here, where the SDK would retry it
    const client = new Client({ addrs: [router], tokenSource: (signal) => guestToken(actor, signal) });
    try {
      if (actor !== ownName) await checkUnused(client, actor, signal);
      const match = new Match(
        await (room ? client.join(room, { signal }) : client.joinOrCreate({ type: "arena" }, { signal })),
      );
      ownName = actor;
      void match.session.done.then(({ reason }) => {
        if (reason === "replaced" && !match.left) ownName = "";
        client.close();
      });
      return match;
    } catch (error) {
      client.close();
      throw error;
    }
  }

  private constructor(session: Session) {
    this.session = session;
    this.gaps = new Gaps(session.view.tick, performance.now());
    session.on("*", (event) => this.onEvent(event));
    void this.inviteBots();
  }

  /** What the player should know about the room just now. */
  get statusText(): string {
    if (this.recovering) return "The match is interrupted. Reconnecting…";
    if (this.gaps.stalled(performance.now())) return "The match is interrupted. Waiting for the server…";
    return this.moving ? "The match is about to move to another server." : "";
  }

  move(body: object): void {
    if (this.session.canSend) this.session.input("move", body);
  }

  /** Gives up the seat in the background. Offline, that waits for the connection, and else the seat's grace runs out. */
  leave(): void {
    this.left = true;
    this.session.leave().catch(() => {});
  }

  private async inviteBots(): Promise<void> {
    try {
      await call("POST", "/dev/bots", await guestToken(this.session.actor), { room: this.session.roomId });
      this.botless = false;
    } catch {
      this.botless = true;
    }
  }

  private onEvent(event: SessionEvent): void {
    switch (event.type) {
      case "notice":
        this.moving = event.action === "transfer";
        break;
      case "recovering":
        this.recovering = true;
        break;
      case "resumed":
        this.moving = this.recovering = false;
        this.gaps.resumed(event.cause);
        if (!this.left) void this.inviteBots(); // they run in the router, which may have been restarted
        break;
      case "updated":
        this.gaps.updated(event.view.tick, performance.now());
        if (document.hidden) this.gaps.hide();
        break;
    }
  }
}
