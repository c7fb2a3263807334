import { type Build, type Fleet, messageOf, now, Refusal } from "../api.ts";
import { type Child, h, type Tag } from "../dom.ts";
import { button, count, type Place, span, type Tone } from "../parts.ts";

/** One screen of the console, which is loaded again and again while it shows. */
export interface Page {
  place: Place;
  title: string;
  load(fleet: Fleet): Promise<void>;
  view(): Child;
}

/** What a page may ask of the console. */
export interface Shell {
  dev: boolean;
  builds: BackgroundRead<Build[]>;
  draw(): void;
  /** Shows a toast about an action, and loads the page again. */
  notify(tone: Tone, text: string): void;
}

export const hasBuilds = (shell: Shell): boolean => (shell.builds.value?.length ?? 0) > 0;

/** Why an action failed. One that got no answer may have reached the router. */
export function failureOf(error: unknown): string {
  const unknown = error instanceof Refusal && error.code === "unanswered";
  return unknown ? `That may or may not have worked: ${error.message}.` : `That did not work: ${messageOf(error)}.`;
}

/** Shows that an action is under way, since it waits while a store is down, and then how it went. */
export function act(shell: Shell, doing: string, done: string, action: Promise<unknown>): void {
  shell.notify("info", doing);
  action.then(
    () => shell.notify("good", done),
    (error) => shell.notify("bad", failureOf(error)),
  );
}

const readWaitMs = 500;
const readLateMs = 3000;

/** Something that the router reads from a store. While that hangs, the rest of the page stays fresh. */
export class BackgroundRead<T> {
  value: T | undefined;
  private failure = "";
  private askedAt: number | undefined;

  /** Why the value is missing or old, if it is. */
  get fault(): string {
    const late = this.askedAt !== undefined && performance.now() - this.askedAt > readLateMs;
    return this.failure || (late ? "the store has not answered" : "");
  }

  /** Reads again, unless the last read is still under way, and waits only a moment. */
  async refresh(read: () => Promise<T>): Promise<void> {
    if (this.askedAt !== undefined) return;
    await Promise.race([this.read(read), new Promise((resolve) => setTimeout(resolve, readWaitMs))]);
  }

  private async read(read: () => Promise<T>): Promise<void> {
    this.askedAt = performance.now();
    try {
      [this.value, this.failure] = [await read(), ""];
    } catch (error) {
      this.failure = messageOf(error);
    }
    this.askedAt = undefined;
  }
}

/** Makes a test of whether a text in lower case holds every word of a search. */
export function matcher(search: string): (text: string) => boolean {
  const terms = search.toLowerCase().split(/\s+/);
  return (text) => terms.every((term) => text.includes(term));
}

export function age(time: string): string {
  const seconds = Math.floor((now() - Date.parse(time)) / 1000);
  return seconds < 1 ? "0 s" : span(seconds);
}

export const roomLink = (id: string): Tag => h("a", { class: "mono", href: `#/rooms/${encodeURIComponent(id)}` }, id);

/** One item of a list of class "plan". */
export const finding = (key: string, tone: Tone, title: Child, lines: Child[]): Tag =>
  h(
    "li",
    { key, class: tone },
    h("strong", {}, title),
    h(
      "ul",
      {},
      lines.map((line) => h("li", { class: "lines" }, line)),
    ),
  );

export const searchBox = (id: string, label: string, value: string, changed: (text: string) => void): Tag =>
  h("input", {
    id,
    value,
    type: "search",
    placeholder: label,
    "aria-label": label,
    oninput: (event) => changed((event.target as HTMLInputElement).value),
  });

const pageSize = 25;

/** Shows a list a page at a time, so that the document's size does not follow the cluster's. */
export class Pager {
  private first = 0;
  private readonly shell: Shell;

  constructor(shell: Shell) {
    this.shell = shell;
  }

  rewind(): void {
    this.first = 0;
  }

  view<T>(items: T[], draw: (shown: T[]) => Child): Child {
    if (this.first >= items.length) this.first = Math.max(0, Math.ceil(items.length / pageSize) - 1) * pageSize;
    const end = Math.min(this.first + pageSize, items.length);
    const turn = (by: number) => () => {
      this.first += by;
      this.shell.draw();
    };
    return [
      draw(items.slice(this.first, end)),
      items.length > pageSize &&
        h(
          "footer",
          { class: "pager" },
          h("span", {}, `${count(this.first + 1)}–${count(end)} of ${count(items.length)}`),
          button("previous", "Previous", this.first > 0 && turn(-pageSize)),
          button("next", "Next", end < items.length && turn(pageSize)),
        ),
    ];
  }
}
