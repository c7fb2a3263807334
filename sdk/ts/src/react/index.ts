/** Hooks for React 18 or later. They need the package react. */

export { useEntities, useEntity } from "./entities.ts";
export type { RoomTarget, SessionOptions, SessionState } from "./session.ts";
export { useSession } from "./session.ts";
