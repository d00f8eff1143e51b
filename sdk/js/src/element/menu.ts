import { actOnce } from "./clicks.js";
import { h, type Icon, icon, reveal, set } from "./dom.js";
import { onLeave, place } from "./popup.js";

export interface MenuEntry {
  picture: Icon;
  label: string;
  /** Shown after the label, more faintly. */
  hint?: string;
  run(): void;
}

/** The one menu that all rows share. */
export class Menu {
  readonly element = h("div", { part: "menu", role: "menu", popover: "manual", tabindex: "-1", hidden: true });
  /** The button whose menu is open. */
  owner?: HTMLElement;
  #entries?: () => MenuEntry[];
  #drawn?: string;
  #open?: AbortController;

  constructor() {
    const { element } = this;
    actOnce(element);
    element.onkeydown = (press) => {
      const entries = [...element.children] as HTMLElement[];
      const at = entries.indexOf(press.target as HTMLElement);
      const to = { ArrowDown: at + 1, ArrowUp: Math.max(at, 0) - 1, Home: 0, End: -1 }[press.key];
      // Tab goes on from the button.
      if (press.key === "Tab") this.close();
      if (to === undefined) return;
      press.preventDefault();
      entries.at(to % entries.length)?.focus();
    };
  }

  /** `entries` is asked again at each refresh. */
  toggle(owner: HTMLElement, entries: () => MenuEntry[]): void {
    const opens = owner !== this.owner;
    this.close();
    if (!opens) return;
    this.owner = owner;
    this.#entries = entries;
    this.#open = new AbortController();
    onLeave(this.#open.signal, [this.element, owner], () => this.close());
    set(owner, { "aria-expanded": "true" });
    set(this.element, { "aria-label": owner.title });
    reveal(this.element, true);
    this.refresh();
  }

  /** Follows its row, and closes once that is gone or out of sight. */
  refresh(): void {
    const { owner, element } = this;
    if (!owner) return;
    const view = owner.closest("#view")?.getBoundingClientRect();
    const { top, bottom } = owner.getBoundingClientRect();
    if (!view || bottom < view.top || top > view.bottom) {
      this.close();
      return;
    }
    const entries = this.#entries?.() ?? [];
    const drawn = `${entries.map(({ label }) => label)}`;
    const changed = drawn !== this.#drawn;
    this.#drawn = drawn;
    if (changed) element.replaceChildren(...entries.map((entry) => this.#button(entry)));
    place(element, owner, true);
    if (changed) element.querySelector("button")?.focus();
  }

  close(): void {
    const { owner, element } = this;
    if (!owner) return;
    this.owner = this.#entries = this.#drawn = undefined;
    this.#open?.abort();
    set(owner, { "aria-expanded": "false" });
    // The focus goes to the first of these that takes it.
    for (const heir of [owner, element.closest("section")]) {
      if (element.matches(":focus-within")) heir?.focus({ preventScroll: true });
    }
    reveal(element, false);
    element.replaceChildren();
  }

  #button({ picture, label, hint = "", run }: MenuEntry): HTMLElement {
    const attributes = { class: `for-${picture}`, role: "menuitem", tabindex: "-1" };
    const button = h("button", attributes, icon(picture), h("span", {}, label), h("small", {}, hint));
    button.onclick = () => {
      this.close();
      run();
    };
    return button;
  }
}
