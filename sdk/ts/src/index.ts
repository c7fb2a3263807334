/**
 * Play in roomd rooms from a browser or Node.
 *
 * A Client creates, finds and joins rooms. A Session is one player's time in a room: it outlives connections,
 * routers and hosts, and has each command applied exactly once. Views, answers and messages are provisional
 * until the room has stored them, so a failover may undo them.
 */
export type { CallOptions } from "./caller.ts";
export type { ClientOptions, GuestOptions, JoinOptions, RoomFilter } from "./client.ts";
export { Client } from "./client.ts";
export type { ErrorCode } from "./errors.ts";
export { RoomdError } from "./errors.ts";
export type { GuestStorage } from "./guest.ts";
export type { Blend } from "./motion/blend.ts";
export type { Blends, Frame, InterpolateOptions, Interpolator } from "./motion/interpolate.ts";
export { interpolate } from "./motion/interpolate.ts";
export type { PredictOptions, Predictor } from "./motion/predict.ts";
export { predict } from "./motion/predict.ts";
export type { Party, PartyEvents } from "./party.ts";
export type { Ending, Room, Seat } from "./room.ts";
export type { WatchRoomsOptions } from "./roomlist.ts";
export type { CreateOptions, ListOptions } from "./rooms.ts";
export type { Command, EventOf, FollowOptions, Session, SessionEvent } from "./session.ts";
export type { CloseReason, LeaveReason, Phase, Properties, Protection } from "./terms.ts";
export type { QueueOptions, QueueTicket } from "./ticket.ts";
export type { Value } from "./value.ts";
export type { Change, Entity, EntityOf, View } from "./view.ts";
export type { Watcher } from "./watch.ts";
export type { Transport } from "./wire.ts";
