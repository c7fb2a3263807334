import { now } from "../api.ts";
import { type Child, h, type Tag } from "../dom.ts";
import { button, count, type Place, span } from "../parts.ts";

/** One screen of the console, which is loaded again and again while it shows. */
export interface Page {
  place: Place;
  title: string;
  load(): Promise<void>;
  view(): Child;
}

/** What a page may ask of the console. */
export interface Shell {
  dev: boolean;
  draw(): void;
  /** Waits for an action, says how it went, and loads the page again. */
  act(done: string, action: Promise<unknown>): void;
}

export function age(time: string): string {
  const seconds = Math.floor((now() - Date.parse(time)) / 1000);
  return seconds < 1 ? "0 s" : span(seconds);
}

export const roomLink = (id: string): Tag => h("a", { class: "mono", href: `#/rooms/${encodeURIComponent(id)}` }, id);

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
