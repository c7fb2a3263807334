import { byteLength, sameBytes } from "./bytes.ts";
import { encodeBody } from "./cbor.ts";
import { checkSize, checkText, limits } from "./limits.ts";
import type { Emit, Message, Recipients, Request } from "./messages.ts";
import { sizeOf } from "./request.ts";

/** How much a turn has produced. It is replaced, never changed, so it also serves as a point to go back to. */
export interface Spent {
  readonly messages: number;
  readonly messageBytes: number;
  readonly deliveries: number;
  readonly events: number;
  readonly eventBytes: number;
  readonly requests: number;
  readonly requestBytes: number;
}

const nothing: Spent = {
  messages: 0,
  messageBytes: 0,
  deliveries: 0,
  events: 0,
  eventBytes: 0,
  requests: 0,
  requestBytes: 0,
};

/** One turn's messages, events and requests. */
export class Output {
  readonly messages: Message[] = [];
  readonly events: Emit[] = [];
  readonly requests: Request[] = [];
  spent = nothing;
  readonly #emittedBefore: number;
  readonly #requestedBefore: number;
  /** When the running hook began, and the event that it runs for. */
  #before = nothing;
  #event = 0;

  constructor(emitted: number, requested: number) {
    this.#requestedBefore = requested;
    this.#emittedBefore = emitted;
  }

  /** The counter of the room's last event. */
  get emitted(): number {
    return this.#emittedBefore + this.events.length;
  }

  /** And of its last request. */
  get requested(): number {
    return this.#requestedBefore + this.requests.length;
  }

  /** Whether further events should wait for the next turn. Each hook then has its limits to itself. */
  get nearLimit(): boolean {
    const { messages, messageBytes, deliveries, eventBytes, requests, requestBytes } = this.spent;
    const share = 4;
    return (
      messages > limits.messages / share ||
      messageBytes > limits.messageBytes / share ||
      deliveries > limits.deliveries / share ||
      eventBytes > limits.eventBytes / share ||
      requests > limits.hookRequests / share ||
      requestBytes > limits.hookRequestBytes / share
    );
  }

  /** The output of the next turn. */
  next(): Output {
    return this.spent === nothing ? this : new Output(this.emitted, this.requested);
  }

  beginHook(event: number): void {
    this.#before = this.spent;
    this.#event = event;
  }

  rewind(to: Spent): void {
    this.spent = to;
    this.messages.length = to.messages;
    this.events.length = to.events;
    this.requests.length = to.requests;
  }

  answered(bytes: number): void {
    this.spent = { ...this.spent, messageBytes: this.spent.messageBytes + bytes };
  }

  send(to: Recipients, recipients: number, givenName: string, value: unknown): void {
    const name = checkText("a message's name", givenName);
    const body = encodeBody(`message "${name}"`, value);
    const last = this.#joinable(to, name, body);
    const { messages, messageBytes, deliveries } = this.spent;
    const spent = {
      ...this.spent,
      messages: messages + (last ? 0 : 1),
      messageBytes: messageBytes + (last ? 0 : byteLength(name) + body.length),
      deliveries: deliveries + recipients,
    };
    checkSize("the sum of this hook's messages", spent.messageBytes - this.#before.messageBytes, limits.messageBytes);
    const [count, inAll] = [spent.messages - this.#before.messages, spent.deliveries - this.#before.deliveries];
    if (count > limits.messages || inAll > limits.deliveries) {
      throw new RangeError(
        `one hook sends ${count} messages, to ${inAll} recipients in all: the limits are ${limits.messages} and ${limits.deliveries}`,
      );
    }
    this.spent = spent;
    if (last) last.push(...(to?.actors ?? []));
    else
      this.messages.push({
        name,
        body,
        audience: to && { actors: [...to.actors], groups: to.groups },
        event: this.#event,
      });
  }

  /** The actors of this hook's last message, if the new one only adds an actor to it. A loop over seats then counts once. */
  #joinable(to: Recipients, name: string, body: Uint8Array): string[] | undefined {
    const [last, actor] = [
      this.messages.at(-1),
      to?.actors.length === 1 && to.groups.length === 0 ? to.actors[0] : undefined,
    ];
    if (!last || actor === undefined || this.spent.messages === this.#before.messages) return undefined;
    const { audience } = last;
    if (!audience || audience.groups.length > 0 || last.name !== name || !sameBytes(last.body, body)) return undefined;
    return audience.actors.includes(actor) ? undefined : audience.actors;
  }

  /** Returns the request's counter. */
  ask(request: Request): number {
    const requestBytes = this.spent.requestBytes + sizeOf(request);
    checkSize("the sum of this hook's requests", requestBytes - this.#before.requestBytes, limits.hookRequestBytes);
    if (this.requests.length - this.#before.requests >= limits.hookRequests) {
      throw new RangeError(`one hook makes over ${limits.hookRequests} requests`);
    }
    this.requests.push({ ...request, counter: this.requested + 1 });
    this.spent = { ...this.spent, requests: this.requests.length, requestBytes };
    return this.requested;
  }

  emit(givenName: string, value: unknown): void {
    const name = checkText("an event's name", givenName);
    const body = encodeBody(`event "${name}"`, value);
    const eventBytes = this.spent.eventBytes + limits.eventOverhead + byteLength(name) + body.length;
    checkSize("the sum of this hook's events", eventBytes - this.#before.eventBytes, limits.eventBytes);
    this.events.push({ counter: this.emitted + 1, name, body });
    this.spent = { ...this.spent, events: this.events.length, eventBytes };
  }
}
