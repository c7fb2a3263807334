import { call, type Drain, type Host, listHosts, listMoves, type Move, type Room } from "../api.ts";
import { type Child, h, type Tag } from "../dom.ts";
import { operatorToken } from "../operator.ts";
import { badge, banner, count, empty, panel, row, said, span, stat, table } from "../parts.ts";
import { drainCall, hostCard } from "./hosts.ts";
import { age, type Page, Pager, roomLink, type Shell, searchBox } from "./page.ts";

const maxRooms = 20_000;

async function listRooms(includeClosed: boolean): Promise<{ rooms: Room[]; more: boolean }> {
  const rooms: Room[] = [];
  let next = "";
  do {
    const path = `/v1/rooms?pageSize=1000&includeClosed=${includeClosed}&pageToken=${encodeURIComponent(next)}`;
    const page = await call<{ rooms?: Room[]; nextPageToken?: string }>("GET", path, operatorToken());
    rooms.push(...(page.rooms ?? []));
    next = page.nextPageToken ?? "";
  } while (next && rooms.length < maxRooms);
  return { rooms, more: next !== "" };
}

async function listDrains(hosts: Host[]): Promise<Map<string, Drain | undefined>> {
  const draining = hosts.filter((host) => host.state === "draining");
  // A drained host may exit between the two calls.
  const drains = await Promise.all(draining.map((host) => drainCall("GET", host).catch(() => undefined)));
  return new Map(draining.map((host, i) => [host.name, drains[i]?.drain]));
}

const players = (room: Room): number => room.seats?.filter((seat) => !seat.spectator).length ?? 0;
const away = (room: Room): number => room.seats?.filter((seat) => seat.inGrace).length ?? 0;
const properties = (room: Room): string[] => Object.entries(room.properties ?? {}).map((pair) => pair.join("="));

interface Listed {
  room: Room;
  hosts: string[];
  created: number;
  /** All that a search looks in. */
  text: string;
}

function index(rooms: Room[], hosts: Host[]): Listed[] {
  const hostsOf = new Map<string, string[]>();
  for (const host of hosts) {
    for (const id of host.rooms ?? []) hostsOf.set(id, [...(hostsOf.get(id) ?? []), host.name]);
  }
  const listed = rooms.map((room) => {
    const actors = room.seats?.map((seat) => seat.actor) ?? [];
    const text = [room.id, room.type, room.phase, room.key, ...actors, ...properties(room)].join("\n").toLowerCase();
    return { room, hosts: hostsOf.get(room.id) ?? [], created: Date.parse(room.createdAt), text };
  });
  // Oldest first, so that new rooms do not push a row from under the pointer.
  return listed.sort((a, b) => a.created - b.created);
}

const roomRow = ({ room, hosts }: Listed): Tag =>
  row(
    room.id,
    roomLink(room.id),
    room.type,
    badge(room.phase),
    hosts.join(", ") || "–",
    [`${players(room)} / ${room.capacity ?? 0} `, away(room) > 0 && badge(`${away(room)} in grace`, "warn")],
    room.epoch ?? 0,
    age(room.createdAt),
    h("span", { class: "clipped" }, said(properties(room).join("  "))),
  );

export class ClusterPage implements Page {
  readonly place = "cluster";
  readonly title = "Cluster";
  private readonly shell: Shell;
  private readonly hostPager: Pager;
  private readonly roomPager: Pager;
  private hosts: Host[] = [];
  private drains = new Map<string, Drain | undefined>();
  private rooms: Listed[] = [];
  private more = false;
  private lastMove: Move | undefined;
  private filter = { text: "", host: "", closed: false };

  constructor(shell: Shell) {
    this.shell = shell;
    this.hostPager = new Pager(shell);
    this.roomPager = new Pager(shell);
  }

  async load(): Promise<void> {
    const hosts = await listHosts(operatorToken());
    const [{ rooms, more }, drains, moves] = await Promise.all([
      listRooms(this.filter.closed),
      listDrains(hosts),
      listMoves(operatorToken()),
    ]);
    [this.hosts, this.drains, this.rooms, this.more] = [hosts, drains, index(rooms, hosts), more];
    this.lastMove = moves[0];
    if (!hosts.some((host) => host.name === this.filter.host)) this.filter.host = "";
  }

  view(): Child {
    return [h("h1", { tabindex: -1 }, "Cluster"), this.totals(), this.hostCards(), this.roomTable()];
  }

  private narrow(change: Partial<typeof this.filter>): void {
    Object.assign(this.filter, change);
    this.roomPager.rewind();
    this.shell.draw();
  }

  private totals(): Tag {
    const open = this.rooms.map(({ room }) => room).filter((room) => room.phase !== "closed");
    const sum = (of: (room: Room) => number) => count(open.reduce((total, room) => total + of(room), 0));
    const ready = this.hosts.filter((host) => host.state === "ready").length;
    const move = this.lastMove;
    return h(
      "dl",
      { class: "stats" },
      stat("host-count", "Hosts", count(this.hosts.length), `${count(ready)} ready`),
      stat(
        "room-count",
        "Open rooms",
        count(open.length),
        `${sum((room) => Number(room.phase === "recovering"))} recovering`,
      ),
      stat("player-count", "Players", sum(players), `${sum(away)} in grace`),
      move
        ? stat(
            "last-move",
            "Last pause",
            span(move.pause ?? 0),
            `${move.failover ? "failover" : "transfer"}, ${age(move.at)} ago`,
          )
        : stat("last-move", "Last pause", "–", "no room has moved"),
    );
  }

  private hostCards(): Tag {
    const card = (host: Host) => {
      const chosen = this.filter.host === host.name;
      return hostCard(this.shell, host, this.drains.get(host.name), chosen, () =>
        this.narrow({ host: chosen ? "" : host.name }),
      );
    };
    return panel(
      "hosts",
      "Hosts",
      false,
      this.hosts.length === 0
        ? empty("No hosts", "Rooms need somewhere to run. Start ", h("code", {}, "hostagent"), " or your own game.")
        : this.hostPager.view(this.hosts, (shown) => h("div", { class: "cards" }, shown.map(card))),
    );
  }

  private roomTable(): Tag {
    const { text, host, closed } = this.filter;
    const wanted = text.trim().toLowerCase();
    const found = this.rooms.filter(
      (one) =>
        (closed || one.room.phase !== "closed") && (!host || one.hosts.includes(host)) && one.text.includes(wanted),
    );
    const onchange = () => this.narrow({ closed: !closed });
    const tools = [
      h(
        "label",
        { class: "check" },
        h("input", { id: "closed", type: "checkbox", checked: closed, onchange }),
        "Closed too",
      ),
      searchBox("search", "Search id, type, actor or property", text, (text) => this.narrow({ text })),
    ];
    const columns = ["Room", "Type", "Phase", "Host", "Players", "Epoch", "Age", "Properties"];
    const none =
      wanted || host
        ? empty("No room matches", "Clear the search, or show the rooms of all hosts.")
        : empty(
            "No open rooms",
            this.shell.dev ? [h("a", { href: "/arena/" }, "Play arena"), ", or make one with "] : "Make one with ",
            h("code", {}, "roomd rooms create TYPE"),
            ".",
          );
    return panel(
      "rooms",
      host ? ["Rooms on ", said(host)] : "Rooms",
      tools,
      this.more && banner("warn", `This page counts and searches only the first ${count(this.rooms.length)} rooms.`),
      found.length === 0 ? none : this.roomPager.view(found, (shown) => table(columns, shown.map(roomRow))),
    );
  }
}
