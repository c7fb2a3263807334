/**
 * Run a game's backend on Node 20 or later: make players' tokens, create rooms, send them commands, answer their
 * calls, and read their events from a stream or a webhook. It needs a backend token, which must never reach a player's
 * device.
 */
export type { CallOptions } from "../caller.ts";
export type { ErrorCode } from "../errors.ts";
export { RoomdError } from "../errors.ts";
export type { Ending, Room, Seat } from "../room.ts";
export type { WatchRoomsOptions } from "../roomlist.ts";
export type { CreateOptions, KeyedRoom, ListOptions } from "../rooms.ts";
export type { CloseReason, Phase, Properties, Protection } from "../terms.ts";
export type { Value } from "../value.ts";
export type { Entity, EntityOf } from "../view.ts";
export type { BackendOptions, CloseOptions, SendOptions, TokenOptions } from "./backend.ts";
export { Backend } from "./backend.ts";
export type { BackendCall } from "./call.ts";
export { verifyCall } from "./call.ts";
export type { BackendEvent } from "./event.ts";
export type { Snapshot } from "./snapshot.ts";
export type { EventsOptions, StreamedEvent } from "./stream.ts";
export type { WebhookRequest } from "./webhook.ts";
export { verifyWebhook } from "./webhook.ts";
