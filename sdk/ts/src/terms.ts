// The small types that the wire format and the public API share.

export type Properties = Readonly<Record<string, string>>;

/** Where a room is in its life. */
export type Phase = "starting" | "running" | "recovering" | "closed";

/** Whether a room's state is reaching the store. An unprotected room plays on, and a paused one stands still. */
export type Protection = "protected" | "unprotected" | "paused";

export type CloseReason =
  | "finished"
  | "requested"
  | "empty"
  | "grace_expired"
  | "authority_lost"
  | "max_lifetime"
  | "game_failed"
  | "unreadable"
  | "refused";

/** Why a session ended. */
export type LeaveReason = "left" | "kicked" | "expired" | "replaced" | "room_closed" | "moved";

export type NoticeAction = "transfer" | "close" | "wait" | "cancel";

export type ResumeCause = "reconnect" | "transfer" | "failover";
