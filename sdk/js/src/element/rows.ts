import type { Item } from "../types.js";
import { h } from "./dom.js";
import { type Host, Row } from "./row.js";

/** The list of rows, kept in step with a snapshot's items. */
export class Rows {
  readonly element = h("ul", { part: "list" });
  readonly #rows = new Map<string, Row>();
  readonly #host: Host;

  constructor(host: Host) {
    this.#host = host;
    this.element.onkeydown = (press) => {
      const at = this.#focusedIndex();
      const last = this.#rows.size - 1;
      const to = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: last }[press.key];
      if (to === undefined) return;
      press.preventDefault();
      this.#focus(to);
    };
  }

  /** Focus in a row that goes passes to its neighbour, or with none left to `fallback`. */
  show(items: readonly Item[], force: boolean, fallback: HTMLElement): void {
    const focused = this.#focusedIndex();
    const ids = new Set(items.map((item) => item.id));
    for (const [id, row] of this.#rows) {
      if (ids.has(id)) continue;
      row.element.remove();
      this.#rows.delete(id);
    }
    let place = this.element.firstElementChild;
    for (const item of items) {
      const row = this.#rows.get(item.id) ?? new Row(this.#host);
      this.#rows.set(item.id, row);
      row.show(item, force);
      if (row.element === place) place = place.nextElementSibling;
      else this.element.insertBefore(row.element, place);
    }
    if (focused < 0 || this.#focusedIndex() >= 0) return;
    if (items.length) this.#focus(Math.min(focused, items.length - 1));
    else fallback.focus();
  }

  #focusedIndex(): number {
    const { activeElement } = this.element.getRootNode() as ShadowRoot;
    return activeElement ? [...this.element.children].findIndex((row) => row.contains(activeElement)) : -1;
  }

  #focus(index: number): void {
    this.element.children[index]?.querySelector("a")?.focus();
  }
}
