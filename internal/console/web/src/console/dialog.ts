import { type Child, find, h, render, submitted } from "../dom.ts";
import { button } from "../parts.ts";

/** Asks before an action. Escape cancels, and the browser gives the focus back. */
export function ask(title: Child, body: Child, verb: string, agreed: (field: (name: string) => string) => void): void {
  const dialog = find("dialog", HTMLDialogElement);
  const onsubmit = submitted((field) => {
    dialog.close();
    agreed(field);
  });
  render(dialog, []);
  render(
    dialog,
    h(
      "form",
      { onsubmit },
      h("h2", { id: "question" }, title),
      body,
      h(
        "footer",
        {},
        button("cancel", "Cancel", () => dialog.close()),
        h("button", { class: "danger solid", "data-do": "confirm" }, verb),
      ),
    ),
  );
  dialog.showModal();
}
