// bench/host/world.go on Colyseus, for `go run ./bench world`. It listens on loopback, at the port that its argument gives.
import { type Client, Room, Server } from "@colyseus/core";
import { Encoder, type SchemaType, StateView, schema, t } from "@colyseus/schema";
import { WebSocketTransport } from "@colyseus/ws-transport";

const radius = 540;
const leaveRadius = 1.1 * radius;
const speed = 10;
const driftSpeed = 3;
const reach = 20;
const cellSize = 128;
/** The share of each axis, at each end, that players stay out of, so that no view is cut off by an edge. */
const border = 1 / 6;

// One patch holds the bytes of every view.
Encoder.BUFFER_SIZE = 1024 * 1024;

// Steps of 0.1 in two bytes.
const coordinate = () => t.quantized({ min: 0, max: 6553.5, bits: 16 });
const Point = schema({ x: coordinate(), y: coordinate() }, "Point");
const Player = schema({ x: coordinate(), y: coordinate(), score: t.uint16() }, "Player");
const State = schema(
  { players: t.map(Player).view(), pellets: t.collection(Point).view(), drifters: t.collection(Point).view() },
  "State",
);
const Move = schema({ dx: t.int8(), dy: t.int8() }, "Move");

type Synced = SchemaType<typeof Point> | SchemaType<typeof Player>;

/** An entity's exact position, which is also faster to read than a schema's. */
interface Body<T extends Synced = Synced> {
  x: number;
  y: number;
  cell: Body[] | undefined;
  edible: boolean;
  synced: T;
}

interface Seat {
  body: Body<SchemaType<typeof Player>>;
  view: StateView;
}

const clamp = (value: number, least: number, most: number): number => Math.min(Math.max(value, least), most);
const square = (n: number): number => n * n;
const squared = (a: Body, b: Body): number => square(a.x - b.x) + square(a.y - b.y);

function review({ view }: Seat, { synced }: Body, squaredDistance: number): void {
  if (squaredDistance <= radius * radius && !view.has(synced)) view.add(synced);
  else if (squaredDistance > leaveRadius * leaveRadius && view.has(synced)) view.remove(synced);
}

class World extends Room<{ state: SchemaType<typeof State>; input: SchemaType<typeof Move> }> {
  readonly #inputs = this.defineInput(Move);
  readonly #seats = new Map<string, Seat>();
  readonly #drifters: { body: Body; dx: number; dy: number }[] = [];
  /** What has gone further than a step in this tick, or is new. */
  #jumped: Body[] = [];
  #cells: Body[][] = [];
  #columns = 0;
  #size = 0;
  #seed = 1;

  override onCreate({ size, pellets, drifters }: { size: number; pellets: number; drifters: number }): void {
    this.state = new State();
    this.#size = size;
    this.#columns = Math.floor(size / cellSize) + 1;
    this.#cells = Array.from({ length: this.#columns ** 2 }, () => []);
    for (let i = 0; i < pellets; i++) this.state.pellets.add(this.#spawn(new Point(), true).synced);
    for (let i = 0; i < drifters; i++) {
      const body = this.#spawn(new Point(), false);
      this.state.drifters.add(body.synced);
      this.#drifters.push({ body, dx: driftSpeed * Math.cos(i), dy: driftSpeed * Math.sin(i) });
    }
    // Patching from the tick, as roomd does, saves a second timer and the wait for it.
    this.setFixedTimestep(() => {
      this.#tick();
      this.broadcastPatch();
    }, 20);
    this.patchRate = null;
  }

  override onJoin(client: Client): void {
    const body = this.#spawn(new Player({ x: 0, y: 0, score: 0 }), false, border);
    this.state.players.set(client.sessionId, body.synced);
    client.view = new StateView();
    const seat = { body, view: client.view };
    this.#seats.set(client.sessionId, seat);
    this.#look(seat, 0);
  }

  override onLeave(client: Client): void {
    const seat = this.#seats.get(client.sessionId);
    if (!seat) return;
    seat.body.cell?.splice(seat.body.cell.indexOf(seat.body), 1);
    this.#jumped = this.#jumped.filter((body) => body !== seat.body);
    seat.view.dispose();
    this.#seats.delete(client.sessionId);
    this.state.players.delete(client.sessionId);
  }

  #tick(): void {
    const size = this.#size;
    for (const [id, { body }] of this.#seats) {
      const move = this.#inputs.get(id).next();
      if (!move) continue;
      const scale = speed / Math.max(Math.sqrt(move.dx * move.dx + move.dy * move.dy), 100);
      this.#place(body, this.#fenced(body.x + move.dx * scale), this.#fenced(body.y + move.dy * scale));
      this.#eat(body);
    }
    for (const { body, dx, dy } of this.#drifters) {
      this.#place(body, (body.x + dx + size) % size, (body.y + dy + size) % size);
    }
    for (const seat of this.#seats.values()) {
      this.#look(seat, radius - 2 * speed);
      for (const body of this.#jumped) review(seat, body, squared(body, seat.body));
    }
    this.#jumped = [];
  }

  #eat(player: Seat["body"]): void {
    for (let row = this.#line(player.y - reach); row <= this.#line(player.y + reach); row++) {
      for (let column = this.#line(player.x - reach); column <= this.#line(player.x + reach); column++) {
        const cell = this.#cells[row * this.#columns + column] ?? [];
        for (let i = cell.length - 1; i >= 0; i--) {
          const body = cell[i];
          if (!body?.edible || squared(body, player) > reach * reach) continue;
          player.synced.score++;
          this.#place(body, this.#anywhere(border), this.#anywhere(border));
        }
      }
    }
  }

  /** Reviews what lies beyond `inner` and may have crossed the edge of a view. */
  #look(seat: Seat, inner: number): void {
    const [eye, outer, corner] = [seat.body, leaveRadius + 2 * speed, cellSize * Math.SQRT1_2];
    const [left, right, bottom] = [this.#line(eye.x - outer), this.#line(eye.x + outer), this.#line(eye.y + outer)];
    for (let row = this.#line(eye.y - outer); row <= bottom; row++) {
      for (let column = left; column <= right; column++) {
        const toCell = Math.sqrt(square((column + 0.5) * cellSize - eye.x) + square((row + 0.5) * cellSize - eye.y));
        if (toCell < inner - corner || toCell > outer + corner) continue;
        for (const body of this.#cells[row * this.#columns + column] ?? []) {
          const distance = squared(body, eye);
          if (distance >= inner * inner && distance <= outer * outer) review(seat, body, distance);
        }
      }
    }
  }

  #anywhere(margin: number): number {
    this.#seed = (this.#seed * 48271) % 0x7fffffff;
    return (margin + (this.#seed / 0x7fffffff) * (1 - 2 * margin)) * this.#size;
  }

  #fenced(coordinate: number): number {
    return clamp(coordinate, border * this.#size, (1 - border) * this.#size);
  }

  #line(coordinate: number): number {
    return Math.floor(clamp(coordinate, 0, this.#size) / cellSize);
  }

  #spawn<T extends Synced>(synced: T, edible: boolean, margin = 0): Body<T> {
    const body = { x: Infinity, y: Infinity, cell: undefined, edible, synced };
    this.#place(body, this.#anywhere(margin), this.#anywhere(margin));
    return body;
  }

  #place(body: Body, x: number, y: number): void {
    if (square(x - body.x) + square(y - body.y) > speed * speed + 1) this.#jumped.push(body);
    body.synced.x = body.x = x;
    body.synced.y = body.y = y;
    const cell = this.#cells[this.#line(y) * this.#columns + this.#line(x)];
    if (cell === body.cell) return;
    body.cell?.splice(body.cell.indexOf(body), 1);
    cell?.push(body);
    body.cell = cell;
  }
}

const server = new Server({ transport: new WebSocketTransport(), greet: false });
server.define("world", World);
await server.listen(Number(process.argv[2]), "127.0.0.1");
