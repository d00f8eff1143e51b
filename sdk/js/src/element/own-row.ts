import { callSafely } from "../error.js";
import type { Item } from "../types.js";
import { openItem } from "./commands.js";
import { h } from "./dom.js";
import type { Host } from "./host.js";

/** The controls of the page's own, whose clicks do not open the item. */
const controls = "button,input,select,textarea,label,summary";

/** What `renderItem` draws for an item. It is a child of the element, shown by a slot, so the page's styles reach it. */
export class OwnRow {
  readonly #slot = h("slot", {});
  readonly element = h(
    "div",
    { class: "summary own", part: "summary", role: "group", tabindex: "0", hidden: true },
    this.#slot,
  );
  readonly #host: Host;
  #item!: Item;
  #drawing?: AbortController;

  /** `standard` shows while the slot is empty, and otherwise lends its link. */
  constructor(host: Host, standard: HTMLElement) {
    this.#host = host;
    const { element } = this;
    this.#slot.onslotchange = () => {
      standard.hidden = this.#slot.assignedNodes().length > 0;
      element.hidden = !standard.hidden;
    };
    element.onclick = (click) => {
      const path = click.composedPath() as Element[];
      const hit = path.slice(0, path.indexOf(element)).find((part) => part.matches?.(`a[href],${controls}`));
      if (!hit) standard.click();
      else if (hit instanceof HTMLAnchorElement) openItem(host, this.#item, click, hit);
    };
    element.onkeydown = (press) => {
      if (press.target === element && press.key === "Enter") standard.click();
    };
  }

  show(item: Item): void {
    this.clear();
    this.#item = item;
    this.#drawing = new AbortController();
    const { signal } = this.#drawing;
    const slot = slotOf(item);
    this.#slot.name = slot;
    callSafely(() => {
      const content = this.#host.renderItem?.(item, { signal });
      if (!content) return;
      const child = this.#host.element.appendChild(h("div", { slot }, content));
      signal.addEventListener("abort", () => child.remove());
    });
  }

  clear(): void {
    this.#drawing?.abort();
  }
}

export const slotOf = (item: Item) => `item-${item.id}`;
