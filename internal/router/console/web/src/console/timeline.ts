import { listMoves, type Move } from "../api.ts";
import { type Child, h } from "../dom.ts";
import { operatorToken } from "../operator.ts";
import { badge, empty, panel, row, span, table, userText } from "../parts.ts";
import { age, type Page, Pager, roomLink, type Shell } from "./page.ts";

export function moveTable(moves: Move[], withRooms: boolean): Child {
  const longest = Math.max(...moves.map((move) => move.pause ?? 0));
  const rows = moves.map((move) =>
    row(
      `${move.roomId} ${move.epoch}`,
      [
        h("time", { datetime: move.at }, new Date(move.at).toLocaleTimeString()),
        h("span", { class: "note" }, ` ${age(move.at)} ago`),
      ],
      badge(move.failover ? "failover" : "transfer"),
      ...(withRooms ? [roomLink(move.roomId), move.type] : []),
      [userText(move.from), " → ", userText(move.to)],
      move.epoch,
      [h("progress", { max: longest, value: move.pause ?? 0, "aria-hidden": "true" }), span(move.pause ?? 0)],
    ),
  );
  return table(["When", "Move", ...(withRooms ? ["Room", "Type"] : []), "From → to", "Epoch", "Pause"], rows);
}

export function timelinePage(shell: Shell): Page {
  const pager = new Pager(shell);
  let moves: Move[] = [];
  return {
    place: "timeline",
    title: "Timeline",
    async load() {
      moves = await listMoves(operatorToken());
    },
    view: () => [
      h("h1", { tabindex: -1 }, "Timeline"),
      panel(
        "moves",
        "Failovers and transfers",
        h("span", { class: "note" }, "The latest 1,000 that this router has seen since it started"),
        moves.length === 0
          ? empty(
              "No room has moved",
              "A failover follows the loss of a host, and a transfer follows a drain or a deploy.",
            )
          : pager.view(moves, (shown) => moveTable(shown, true)),
      ),
    ],
  };
}
