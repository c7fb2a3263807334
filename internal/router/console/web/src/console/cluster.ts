import {
  type Backend,
  call,
  type Drain,
  type Fleet,
  type Host,
  listBackends,
  listMoves,
  listWebhooks,
  type Move,
  type Room,
  type StoreProblem,
  type Webhook,
} from "../api.ts";
import { type Child, h, type Tag } from "../dom.ts";
import { operatorToken } from "../operator.ts";
import { badge, banner, count, empty, panel, row, span, stat, table, userText } from "../parts.ts";
import { backendBanners, backendPanel } from "./backends.ts";
import { deployBanners } from "./builds.ts";
import { drainCall } from "./drain.ts";
import { hostCard } from "./hosts.ts";
import { age, BackgroundRead, matcher, type Page, Pager, roomLink, type Shell, searchBox } from "./page.ts";
import { queueBanners } from "./queues.ts";
import { isOutage, storeBanner } from "./stores.ts";
import { webhookBanners, webhookPanel } from "./webhooks.ts";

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
  const drains = new Map<string, Drain | undefined>();
  // One at a time, since calls that wait for etcd would take all of the browser's connections.
  for (const host of hosts.filter(({ state }) => state === "draining")) {
    // A drained host may exit between the two calls.
    drains.set(host.name, (await drainCall("GET", host).catch(() => undefined))?.drain);
  }
  return drains;
}

const players = (room: Room): number => (room.players ?? 0) - (room.reserved?.length ?? 0);
const away = (room: Room): number => room.seats?.filter((seat) => seat.inGrace).length ?? 0;
const guests = (room: Room): number =>
  room.seats?.filter((seat) => !seat.spectator && /^guest-[a-z2-7]{30}$/.test(seat.actor)).length ?? 0;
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
    const hosts = hostsOf.get(room.id) ?? [];
    const actors = room.seats?.map((seat) => seat.actor);
    const words = [
      room.id,
      room.type,
      room.phase,
      room.key,
      room.build,
      hosts,
      actors,
      room.reserved,
      properties(room),
    ];
    return { room, hosts, created: Date.parse(room.createdAt), text: words.flat().join("\n").toLowerCase() };
  });
  // Oldest first, so that new rooms do not push a row from under the pointer.
  return listed.sort((a, b) => a.created - b.created);
}

const roomRow = ({ room, hosts }: Listed): Tag =>
  row(
    room.id,
    roomLink(room.id),
    room.type,
    [badge(room.phase), room.gameFailed && [" ", badge("game failed", "bad")]],
    hosts.join(", ") || "–",
    [
      `${players(room)} / ${room.capacity ?? 0} `,
      away(room) > 0 && badge(`${away(room)} in grace`, "warn"),
      room.reserved && badge(`${room.reserved.length} reserved`, "info"),
    ],
    room.epoch ?? 0,
    age(room.createdAt),
    h("span", { class: "clipped" }, userText(properties(room).join("  "))),
  );

export class ClusterPage implements Page {
  readonly place = "cluster";
  readonly title = "Cluster";
  private readonly shell: Shell;
  private readonly hostPager: Pager;
  private readonly roomPager: Pager;
  private hosts: Host[] = [];
  private warnings: StoreProblem[] = [];
  private readonly drains = new BackgroundRead<Map<string, Drain | undefined>>();
  private readonly webhooks = new BackgroundRead<Webhook[]>();
  private readonly backends = new BackgroundRead<Backend[]>();
  private rooms: Listed[] = [];
  private more = false;
  private lastMove: Move | undefined;
  private filter = { text: "", host: "", closed: false };

  constructor(shell: Shell) {
    this.shell = shell;
    this.hostPager = new Pager(shell);
    this.roomPager = new Pager(shell);
  }

  async load({ hosts, storeProblems }: Fleet): Promise<void> {
    const [{ rooms, more }, moves] = await Promise.all([
      listRooms(this.filter.closed),
      listMoves(operatorToken()),
      this.drains.refresh(() => listDrains(hosts)),
      this.webhooks.refresh(() => listWebhooks(operatorToken())),
      this.backends.refresh(() => listBackends(operatorToken())),
    ]);
    [this.hosts, this.rooms, this.more] = [hosts, index(rooms, hosts), more];
    this.warnings = storeProblems.filter((problem) => !isOutage(problem));
    this.lastMove = moves[0];
    if (!hosts.some((host) => host.name === this.filter.host)) this.filter.host = "";
  }

  view(): Child {
    return [
      h("h1", { tabindex: -1 }, "Cluster"),
      this.warnings.map(storeBanner),
      deployBanners(this.shell.builds.value),
      webhookBanners(this.webhooks.value),
      backendBanners(this.backends.value),
      queueBanners(this.rooms.map(({ room }) => room)),
      this.totals(),
      this.hostCards(),
      webhookPanel(this.webhooks),
      backendPanel(this.backends),
      this.roomTable(),
    ];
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
      stat(
        "player-count",
        "Players",
        sum(players),
        `${sum(away)} in grace${open.some(guests) ? `, ${sum(guests)} as guests` : ""}`,
      ),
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
      const drain = host.state === "draining" ? this.drains.value?.get(host.name) : undefined;
      return hostCard(this.shell, host, drain, chosen, () => this.narrow({ host: chosen ? "" : host.name }));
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
    const matches = matcher(text);
    const found = this.rooms.filter(
      (one) => (closed || one.room.phase !== "closed") && (!host || one.hosts.includes(host)) && matches(one.text),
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
      text.trim() || host
        ? empty("No room matches", "Clear the search, or show the rooms of all hosts.")
        : empty(
            "No open rooms",
            this.shell.dev ? [h("a", { href: "../arena/" }, "Play arena"), ", or make one with "] : "Make one with ",
            h("code", {}, "roomd rooms create TYPE"),
            ".",
          );
    return panel(
      "rooms",
      host ? ["Rooms on ", userText(host)] : "Rooms",
      tools,
      this.more && banner("warn", `This page counts and searches only the first ${count(this.rooms.length)} rooms.`),
      found.length === 0 ? none : this.roomPager.view(found, (shown) => table(columns, shown.map(roomRow))),
    );
  }
}
