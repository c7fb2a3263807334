/** Names the cause of a {@link RoomdError}. A newer cluster may add more. */
export type ErrorCode =
  // Why a cluster refuses a call.
  | "internal"
  | "invalid"
  | "bad_token"
  | "token_expired"
  | "forbidden"
  | "unknown_type"
  | "not_found"
  | "key_taken"
  | "room_full"
  | "room_locked"
  | "room_closed"
  | "refused"
  | "no_host"
  | "unavailable"
  | "too_slow"
  | "limit"
  | "protocol_version"
  | "wrong_address"
  | "cursor_expired"
  // Why a room's request failed. Only games get it.
  | "timed_out"
  // Why a session is over.
  | "left"
  | "kicked"
  | "expired"
  | "replaced"
  | "closed"
  | "moved"
  // Why a ticket got no match.
  | "cancelled"
  // What can become of a command.
  | "rejected"
  | "unknown"
  | "answer_lost";

const retryableCodes: readonly ErrorCode[] = ["no_host", "unavailable", "too_slow", "limit"];

/** A refusal or a failure. The code is for programs, and the message for people. */
export class RoomdError extends Error {
  override readonly name = "RoomdError";
  readonly code: ErrorCode;
  /** Whether the same call may succeed later. */
  readonly retryable: boolean;

  constructor(code: ErrorCode, message: string, options: { retryable?: boolean; cause?: unknown } = {}) {
    super(message, options);
    this.code = code;
    this.retryable = options.retryable ?? retryableCodes.includes(code);
  }
}

export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}
