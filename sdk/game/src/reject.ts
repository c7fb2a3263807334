/**
 * Throw this to refuse a command, a join or a new room's parameters. The client gets the message, and all that the
 * hook did to the room is undone. What it did to the game's own variables is not.
 */
export class Reject extends Error {
  override name = "Reject";
}

/**
 * Refuses a join because the game has fewer places than its type has seats, and none is left. Join-or-create then
 * tries another room. Such a game should keep `join.awaited` places free for reserved actors.
 */
export class RoomFull extends Reject {
  override name = "RoomFull";

  constructor(message = "the room is full") {
    super(message);
  }
}
