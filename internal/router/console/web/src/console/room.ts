import {
  call,
  type Entity,
  type Fleet,
  type Host,
  type Kind,
  listMoves,
  type Move,
  now,
  type Progress,
  Refusal,
  type Room,
  type Seat,
  type Snapshot,
} from "../api.ts";
import { type Child, h, type Tag } from "../dom.ts";
import { operatorToken } from "../operator.ts";
import {
  badge,
  banner,
  button,
  count,
  countdown,
  duration,
  empty,
  panel,
  row,
  span,
  stat,
  table,
  userText,
} from "../parts.ts";
import { ask } from "./dialog.ts";
import { killButton } from "./hosts.ts";
import { act, age, BackgroundRead, matcher, type Page, Pager, type Shell, searchBox } from "./page.ts";
import { seenBy, sightOf } from "./sight.ts";
import { moveTable } from "./timeline.ts";

const maxValueLength = 2000;

function json(value: unknown): Tag {
  const text = JSON.stringify(value);
  const cut =
    text.length > maxValueLength ? `${text.slice(0, maxValueLength)}… (${count(text.length)} characters)` : text;
  return h("bdi", { class: "mono" }, cut);
}

function entityRow(entity: Entity, kinds: Kind[] = []): Tag {
  const kind = kinds.find(({ name }) => name === entity.kind);
  const label = (name: string) => (kind?.private?.includes(name) ? `${name} (private) ` : `${name} `);
  return row(
    entity.id,
    h("bdi", { class: "mono" }, entity.id),
    entity.kind,
    Object.entries(entity.fields ?? {}).map(([name, value]) =>
      h("span", { class: "field" }, h("span", { class: "note" }, label(name)), json(value)),
    ),
    userText(seenBy(entity, kind)),
  );
}

function stoppedBanner(room: Room): Child {
  if (room.ending) {
    const { reason, detail, result } = room.ending;
    const rest = [detail && [": ", userText(detail)], ".", result !== undefined && [" Result: ", json(result)]];
    return banner("plain", `Closed (${reason.replaceAll("_", " ")})`, rest);
  }
  return room.detail ? banner("warn", "It is not running: ", userText(room.detail)) : false;
}

export class RoomPage implements Page {
  readonly place = "cluster";
  readonly title: string;
  private readonly shell: Shell;
  private readonly path: string;
  private readonly id: string;
  private readonly pagers: Record<"seats" | "entities" | "moves", Pager>;
  private room: Room | undefined;
  private progress: Progress | undefined;
  private readonly stored = new BackgroundRead<Snapshot>();
  private hosts: Host[] = [];
  private moves: Move[] = [];
  private search = "";

  constructor(shell: Shell, id: string) {
    this.shell = shell;
    this.id = id;
    this.title = `Room ${id}`;
    this.path = `/v1/rooms/${encodeURIComponent(id)}`;
    this.pagers = { seats: new Pager(shell), entities: new Pager(shell), moves: new Pager(shell) };
  }

  private get snapshot(): Snapshot | undefined {
    return this.stored.value;
  }

  async load({ hosts }: Fleet): Promise<void> {
    const token = operatorToken();
    try {
      const { room, progress } = await call<{ room: Room; progress?: Progress }>("GET", this.path, token);
      [this.room, this.progress] = [room, progress];
    } catch (error) {
      if (!(error instanceof Refusal && ["not_found", "invalid"].includes(error.code))) throw error;
      this.room = undefined;
      return;
    }
    this.hosts = hosts.filter((host) => host.rooms?.includes(this.id));
    this.moves = await listMoves(token, this.id);
    // The rest of the page matters most just when the log cannot be read.
    await this.stored.refresh(
      async () => (await call<{ snapshot: Snapshot }>("GET", `${this.path}/snapshot`, token)).snapshot,
    );
  }

  view(): Child {
    const room = this.room;
    const back = h("a", { href: "#/", class: "back" }, "← All rooms");
    if (!room) {
      const why = empty("The cluster has no room with this id", "A closed room is forgotten after the retention time.");
      return [back, h("h1", { tabindex: -1 }, "No such room"), h("section", { class: "panel" }, why)];
    }
    const moves = this.moves.length > 0 && this.pagers.moves.view(this.moves, (shown) => moveTable(shown, false));
    return [
      back,
      h(
        "div",
        { class: "title" },
        h("h1", { tabindex: -1 }, `${room.type} `, h("span", { class: "mono note" }, room.id)),
        h("span", { id: "phase" }, badge(room.phase)),
        h(
          "div",
          { class: "tools" },
          this.hosts.map((host) => killButton(this.shell, host, `Kill ${host.name}`)),
          room.gameFailed && button("retry", "Retry now", () => this.retry(), "solid"),
          button("close", "Close room", room.phase !== "closed" && (() => this.askToClose(room)), "danger"),
        ),
      ),
      stoppedBanner(room),
      this.totals(room),
      h("div", { class: "columns" }, this.seats(room), this.details(room)),
      this.state(),
      panel("moves", "Timeline", false, moves || empty("No moves", "This router has not seen the room change hosts.")),
    ];
  }

  private retry(): void {
    const retrying = call("POST", `${this.path}/retry`, operatorToken(), {});
    act(this.shell, `Retrying room ${this.id}…`, `Room ${this.id} is being tried again.`, retrying);
  }

  private askToClose({ type }: Room): void {
    const closed = () => this.room?.phase === "closed";
    const reason = h("input", { name: "detail", maxlength: 200, autocomplete: "off" });
    ask(this.shell, {
      title: [`Close the ${type} room `, h("span", { class: "mono" }, this.id), "?"],
      verb: "Close room",
      body: () => [
        closed()
          ? banner("plain", "This room is already closed.")
          : h("p", {}, "The match ends for everyone in it, and cannot be opened again."),
        h("label", {}, "Reason, which players see", reason),
      ],
      ready: () => !closed(),
      agreed: async (field) => {
        const body = { detail: field("detail") };
        const answer = await call<{ alreadyClosed?: boolean }>("POST", `${this.path}/close`, operatorToken(), body);
        if (answer.alreadyClosed)
          this.shell.notify("warn", `Room ${this.id} was already closed, and keeps its ending.`);
        else this.shell.notify("good", `Closed room ${this.id}.`);
        return true;
      },
    });
  }

  private totals(room: Room): Tag {
    const progress = this.progress;
    return h(
      "dl",
      { class: "stats" },
      stat("host", "Host", this.hosts.map((host) => host.name).join(", ") || "–", `epoch ${room.epoch ?? 0}`),
      stat("tick", "Tick", progress ? count(progress.tick ?? 0) : "–", `created ${age(room.createdAt)} ago`),
      stat(
        "snapshot-age",
        "Snapshot age",
        progress ? span(progress.snapshotAge ?? 0) : "–",
        "an idle room writes none",
      ),
      stat(
        "protection",
        "Writes",
        progress?.protection ? badge(progress.protection) : "–",
        `durability: ${this.snapshot?.type.durability ?? "unknown"}`,
      ),
    );
  }

  /** A window's end comes from the snapshot, which holds what was left of it. It runs only while the room does. */
  private connectionBadge(room: Room, seat: Seat): Tag {
    if (!seat.inGrace) return badge(room.phase === "running" ? "connected" : "held");
    const left = this.snapshot?.seats?.find((stored) => stored.actor === seat.actor)?.graceLeft;
    if (left === undefined || !this.snapshot?.writtenAt) return badge("in grace", "warn");
    const running = room.phase === "running" && this.progress?.protection !== "paused";
    const since = running ? now() - Date.parse(this.snapshot.writtenAt) : 0;
    return badge(`in grace, ${countdown(left * 1000 - since)} left`, "warn");
  }

  private seats(room: Room): Tag {
    const { seats = [], reserved = [], capacity = 0 } = room;
    const viewers = new Map(this.snapshot?.state?.viewers?.map((viewer) => [viewer.actor, viewer]));
    const sees = (cell: Child) => (viewers.size > 0 ? [cell] : []);
    const rows = [
      ...seats.map((seat) =>
        row(
          seat.actor,
          userText(seat.actor),
          seat.spectator ? "spectator" : "player",
          this.connectionBadge(room, seat),
          ...sees(userText(sightOf(viewers.get(seat.actor)))),
        ),
      ),
      ...reserved.map((actor) => row(`reserved ${actor}`, userText(actor), "player", badge("reserved"), ...sees(""))),
    ];
    const taken = room.players ?? 0;
    const nobody =
      taken > 0
        ? empty("Its roster is hidden", "Only the room knows who is here. roomd rooms inspect lists them.")
        : empty(
            "Nobody is here",
            room.phase === "closed" ? "A closed room has no seats." : "Players show as they join.",
          );
    return panel(
      "seats",
      "Seats",
      h(
        "span",
        { class: "note" },
        `${taken} of ${capacity} taken`,
        reserved.length > 0 && `, ${reserved.length} by reservation`,
      ),
      rows.length === 0
        ? nobody
        : this.pagers.seats.view(rows, (shown) =>
            table(["Actor", "Role", "Connection", ...(viewers.size > 0 ? ["Sees"] : [])], shown),
          ),
    );
  }

  private build(id: string): Child {
    const state = this.shell.builds.value?.find((build) => build.id === id)?.state;
    return [h("a", { class: "mono", href: "#/builds" }, id), " ", state && badge(state)];
  }

  private details(room: Room): Tag {
    const type = this.snapshot?.type;
    const fact = (name: Child, value: Child) => h("div", {}, h("dt", {}, name), h("dd", {}, value));
    return panel(
      "details",
      "Details",
      false,
      h(
        "dl",
        { class: "facts" },
        fact("Joining", `${room.listed ? "listed" : "unlisted"}${room.locked ? ", locked" : ""}`),
        !!room.build && fact("Build", this.build(room.build)),
        room.key !== undefined && fact("Key", userText(room.key)),
        type && [
          fact("Guests", type.guests ? "allowed" : "only in reserved seats"),
          fact("Roster", type.hideRoster ? "hidden" : "shown"),
          fact("Snapshots", `every ${duration(type.snapshotInterval ?? 0)}`),
          fact("Grace", duration(type.grace ?? 0)),
          fact("On drain", type.onDrain),
          fact("On loss", type.onLoss),
          // Other rooms wait for their host's lease.
          !!(type.tickRate && type.onLoss === "replace" && type.failoverAfter) &&
            fact("Fails over", `after ${duration(type.failoverAfter)} of silence`),
        ],
        Object.entries(room.properties ?? {}).map(([name, value]) =>
          fact(["Property ", h("code", {}, userText(name))], userText(value)),
        ),
      ),
    );
  }

  private state(): Tag {
    const matches = matcher(this.search);
    const all = this.snapshot?.state?.entities ?? [];
    const found = all.filter(({ id, kind }) => matches(`${id}\n${kind}`.toLowerCase()));
    const search = searchBox("search", "Search id or kind", this.search, (text) => {
      this.search = text;
      this.pagers.entities.rewind();
      this.shell.draw();
    });
    return panel(
      "state",
      "Stored state",
      [this.snapshot && h("span", { class: "note" }, `as of tick ${count(this.snapshot.tick ?? 0)}`), search],
      this.stored.fault !== "" && banner("bad", `The snapshot cannot be read now: ${this.stored.fault}.`),
      found.length > 0
        ? this.pagers.entities.view(found, (shown) =>
            table(
              ["Entity", "Kind", "Fields", "Seen by"],
              shown.map((entity) => entityRow(entity, this.snapshot?.state?.schema?.kinds)),
            ),
          )
        : this.snapshot &&
            empty(all.length > 0 ? "No entity matches" : "No entities", "This is what a failover would resume from."),
    );
  }
}
