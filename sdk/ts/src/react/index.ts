/** Hooks for React 18 or later. They need the package react. */

export { useEntities, useEntity } from "./entities.ts";
export type { PartyState } from "./party.ts";
export { useParty } from "./party.ts";
export type { RoomsState } from "./rooms.ts";
export { useRooms } from "./rooms.ts";
export type { RoomTarget, SessionOptions, SessionState } from "./session.ts";
export { useSession } from "./session.ts";
export type { TicketState } from "./ticket.ts";
export { useTicket, useWaitedSeconds } from "./ticket.ts";
