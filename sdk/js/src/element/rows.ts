import { afterFrame } from "../store/rules.js";
import type { Frame, Item } from "../types.js";
import { h } from "./dom.js";
import type { Host } from "./host.js";
import { Row } from "./row.js";

/** How many rows are made or redrawn at a time. The rest follow frame by frame, so that the page never freezes. */
const rowsPerPass = 30;
/** In a longer list, the browser lays out only the rows near the view. */
const longList = 100;

/** The list of rows, kept in step with a snapshot's items. */
export class Rows {
  readonly element = h("ul", { part: "list" });
  /** The item that the user is reading. It stays although being read has taken it off the list. */
  kept?: Item;
  readonly #rows = new Map<string, Row>();
  readonly #host: Host;
  #nextPass = 0;

  constructor(host: Host) {
    this.#host = host;
    this.element.onkeydown = (press) => {
      const at = this.#focusedIndex();
      const last = this.#rows.size - 1;
      const to = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: last }[press.key];
      // A field in a row of the page's own has its use for these keys.
      if (to === undefined || (press.target as Element).matches("input,select,textarea")) return;
      press.preventDefault();
      this.#focus(to);
    };
  }

  follow(frame: Frame): void {
    const item = this.kept && afterFrame(this.kept, frame);
    this.kept = item?.archived ? undefined : item;
  }

  /** Focus in a row that goes passes to its neighbour, or with none left to the panel. `force` redraws every row. */
  show(listed: readonly Item[], force: boolean): void {
    const { kept } = this;
    const ids = new Set(listed.map((item) => item.id));
    const items = kept && !ids.has(kept.id) ? [...listed, kept].sort((a, b) => (a.id < b.id ? 1 : -1)) : listed;
    const focused = this.#focusedIndex();
    for (const [id, row] of this.#rows) {
      row.stale ||= force;
      if (ids.has(id) || id === kept?.id) continue;
      row.remove();
      this.#rows.delete(id);
    }
    this.element.classList.toggle("long", items.length > longList);
    // Beside an avatar, an item without one gets a stand-in, so that the texts line up.
    this.element.classList.toggle(
      "faces",
      items.some((item) => item.actor),
    );
    this.#draw(items);
    if (focused < 0 || this.#focusedIndex() >= 0) return;
    if (items.length) this.#focus(Math.min(focused, this.#rows.size - 1));
    else this.element.closest("section")?.focus();
  }

  #draw(items: readonly Item[]): void {
    cancelAnimationFrame(this.#nextPass);
    let budget = rowsPerPass;
    let place = this.element.firstElementChild;
    for (const item of items) {
      if (!budget) {
        this.#nextPass = requestAnimationFrame(() => this.#draw(items));
        return;
      }
      const row = this.#rows.get(item.id) ?? new Row(this.#host);
      this.#rows.set(item.id, row);
      if (row.show(item)) budget--;
      if (row.element === place) place = place.nextElementSibling;
      else this.element.insertBefore(row.element, place);
    }
  }

  #focusedIndex(): number {
    const { activeElement } = this.element.getRootNode() as ShadowRoot;
    // Focus in a row of the page's own is outside the shadow root.
    const focused = activeElement ?? this.element.querySelector("li:focus-within");
    return focused ? [...this.element.children].findIndex((row) => row.contains(focused)) : -1;
  }

  #focus(index: number): void {
    this.element.children[index]?.querySelector<HTMLElement>(".summary:not([hidden])")?.focus();
  }
}
