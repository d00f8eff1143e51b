import type { Filter, Preferences, VersionedCounts } from "../types.js";
import { h, icon, set, setText } from "./dom.js";
import { categoryLabel } from "./quiet.js";
import type { Texts } from "./strings.js";

/** A tab of the page's own. Without a label, it is named after its categories, or its status. */
export interface Tab {
  label?: string;
  category?: Filter["category"];
  status?: "unread";
}

/** Each is a tab or a category's name. A string has such names between commas or spaces, or is the array as JSON. */
export type TabsOption = string | readonly (Tab | string)[];

type AnyTab = Pick<Tab, "label" | "category"> & { status?: keyof typeof kinds };

const kinds = {
  all: { empty: "emptyAll", picture: "bell" },
  unread: { empty: "emptyUnread", picture: "check" },
  snoozed: { empty: "emptySnoozed", picture: "clock" },
  archived: { empty: "emptyArchived", picture: "archive" },
} as const;

export function parseTabs(option: TabsOption = []): Tab[] {
  let given = option;
  if (typeof given === "string") {
    given = /^\s*\[/.test(given) ? (JSON.parse(given) as Tab[]) : given.split(given.includes(",") ? "," : /\s/);
  }
  return given
    .map((tab) => (typeof tab === "string" ? { category: tab.trim() } : tab))
    .filter((tab) => tab.category || tab.status);
}

const isPutAway = ({ status }: AnyTab) => status === "snoozed" || status === "archived";
const categoriesOf = ({ category = [] }: AnyTab) => [category].flat();

/** The row of tabs: All, then Unread or the page's own, then Snoozed and Archived. */
export class Tabs {
  readonly element = h("div", { role: "tablist", "aria-labelledby": "heading" });
  /** The page's own. */
  own: Tab[] = [];
  #tabs: AnyTab[] = [];
  #selected = 0;
  readonly #onSelect: (filter: Filter) => void;

  constructor(onSelect: (filter: Filter) => void) {
    this.#onSelect = onSelect;
    this.#build([]);
    this.element.onkeydown = (press) => {
      const step = getComputedStyle(this.element).direction === "rtl" ? -1 : 1;
      const at = this.#selected;
      const to = { ArrowRight: at + step, ArrowLeft: at - step, Home: 0, End: -1 }[press.key];
      if (to === undefined) return;
      press.preventDefault();
      this.#select((to + this.#tabs.length) % this.#tabs.length);
      this.focus(false);
    };
  }

  /** The selected tab's id, with the text and the picture for an empty list. */
  get current() {
    return { id: `tab-${this.#selected}`, ...kinds[this.#tabs[this.#selected]?.status ?? "all"] };
  }

  /** Other labels keep the selection, and other filters start again with All. */
  configure(own: Tab[]): void {
    const filters = (tabs: Tab[]) => JSON.stringify(tabs, ["category", "status"]);
    const same = filters(own) === filters(this.own);
    this.#build(own, same);
    if (!same) this.#select(0);
  }

  /** Goes to a tab that shows every new item. */
  reset(): void {
    const { status, category } = this.#tabs[this.#selected] ?? {};
    this.#select(status === "unread" && !category ? this.#selected : 0);
  }

  focus(preventScroll = true): void {
    (this.element.children[this.#selected] as HTMLElement).focus({ preventScroll });
  }

  /** Returns the number of unread items that the selected tab would mark as read. */
  show(strings: Texts, unread: number, counts?: VersionedCounts, preferences?: Preferences): number {
    const unreadIn = (tab: AnyTab) =>
      tab.category
        ? categoriesOf(tab).reduce((sum, name) => sum + (counts?.categories?.[name]?.unread ?? 0), 0)
        : unread;
    const hasUnreadTab = this.#tabs.some(({ status, category }) => status === "unread" && !category);
    for (const [index, tab] of this.#tabs.entries()) {
      const button = this.element.children[index] as HTMLElement;
      const selected = index === this.#selected;
      const names = categoriesOf(tab).map((name) => categoryLabel(name, strings, preferences));
      const label = tab.label || names.join(", ") || strings[tab.status ?? "all"];
      const count = isPutAway(tab) || (!index && hasUnreadTab) ? 0 : unreadIn(tab);
      // Beside the page's own tabs, these two make do with a picture.
      const compact = this.own.length > 0 && isPutAway(tab);
      if (!compact) setText(button, label);
      else if (!button.firstChild) button.append(icon(kinds[tab.status ?? "all"].picture));
      set(button, {
        title: compact && label,
        "aria-selected": `${selected}`,
        tabindex: selected ? "0" : "-1",
        "data-count": count > 0 && `${count}`,
      });
    }
    return unreadIn(this.#tabs[this.#selected] ?? {});
  }

  #build(own: Tab[], keepsButtons = false): void {
    this.own = own;
    this.#tabs = [
      {},
      ...(own.length ? own : [{ status: "unread" } as const]),
      { status: "snoozed" },
      { status: "archived" },
    ];
    if (keepsButtons) return;
    const buttons = this.#tabs.map((_, index) => {
      const button = h("button", { id: `tab-${index}`, role: "tab", part: "tab", "aria-controls": "view" });
      button.onclick = () => this.#select(index);
      return button;
    });
    this.element.replaceChildren(...buttons);
  }

  #select(index: number): void {
    this.#selected = index;
    const { status, category } = this.#tabs[index] ?? {};
    this.#onSelect({ status, category });
  }
}
