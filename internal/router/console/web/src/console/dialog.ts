import { type Child, find, h, render, submitted } from "../dom.ts";
import { banner, button } from "../parts.ts";
import { failureOf, type Shell } from "./page.ts";

/** What the operator is asked before an action. */
export interface Question {
  /** Names the room or host. */
  title: Child;
  verb: string;
  body(): Child;
  /** Whether there is enough on show to agree to. */
  ready(): boolean;
  /** Acts, and resolves to false if the question must be put again. */
  agreed(field: (name: string) => string): Promise<boolean>;
}

const dialog = find("dialog", HTMLDialogElement);
let open: { question: Question; shell: Shell; busy: boolean; failure: string } | undefined;

const shows = (question: Question): boolean => open?.question === question && dialog.open;

/**
 * Asks before an action, and returns a test of whether it is still asking.
 * Escape cancels, and the browser gives the focus back.
 */
export function ask(shell: Shell, question: Question): () => boolean {
  open = { question, shell, busy: false, failure: "" };
  render(dialog, []);
  drawDialog();
  dialog.showModal();
  return () => shows(question);
}

/** Takes the question away, as when what it is about leaves the screen. */
export const dismiss = (): void => dialog.close();

async function confirm(field: (name: string) => string): Promise<void> {
  const mine = open;
  if (!mine || mine.busy || !mine.question.ready()) return;
  [mine.busy, mine.failure] = [true, ""];
  drawDialog();
  try {
    if ((await mine.question.agreed(field)) && shows(mine.question)) dismiss();
  } catch (error) {
    mine.failure = failureOf(error);
    if (!shows(mine.question)) mine.shell.notify("bad", mine.failure);
  }
  mine.busy = false;
  drawDialog();
}

export function drawDialog(): void {
  if (!open) return;
  const { question, busy, failure } = open;
  const unusable = (busy || !question.ready()) && "true";
  render(
    dialog,
    h(
      "form",
      { onsubmit: submitted(confirm) },
      h("h2", { id: "question" }, question.title),
      question.body(),
      failure !== "" && banner("bad", failure),
      h(
        "footer",
        {},
        // What has been sent cannot be called back.
        button("cancel", busy ? "Hide" : "Cancel", dismiss),
        h(
          "button",
          { class: "danger solid", "data-do": "confirm", "aria-disabled": unusable },
          busy ? "Waiting for the cluster…" : question.verb,
        ),
      ),
    ),
  );
}
