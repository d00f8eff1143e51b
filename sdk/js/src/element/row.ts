import type { Action, Item } from "../types.js";
import { h, type Icon, safeLink, set, setText, showIcon } from "./dom.js";
import type { Strings } from "./strings.js";

/** What the parts of the element need from it. */
export interface Host {
  readonly strings: Strings;
  formatTime(time: string): string;
  act(action: Action, item: Item): void;
  activate(item: Item, click: MouseEvent): void;
}

/** An item's text, as a link if it has a safe address and else as a button. Rows and toasts share it. */
export class Summary {
  readonly #title = h("span", { class: "title", part: "title", dir: "auto" });
  readonly #body = h("span", { class: "body", part: "body", dir: "auto" });
  readonly element = h("a", { class: "summary", tabindex: "0" }, this.#title, this.#body);

  constructor(onActivate: (click: MouseEvent) => void) {
    const { element } = this;
    element.onclick = onActivate;
    element.onauxclick = (click) => {
      if (click.button === 1 && element.href) onActivate(click);
    };
    element.onkeydown = (press) => {
      if (element.href || (press.key !== "Enter" && press.key !== " ")) return;
      press.preventDefault();
      element.click();
    };
  }

  show({ title, body = "", type, url }: Item): void {
    const href = safeLink(url);
    set(this.element, { href, role: !href && "button" });
    setText(this.#title, title || (body ? "" : type));
    setText(this.#body, body);
  }
}

/** One item of the list. It is updated in place, so that focus stays. */
export class Row {
  readonly element: HTMLLIElement;
  readonly summary: Summary;
  readonly #host: Host;
  readonly #mark = h("span", { class: "spoken" });
  readonly #time = h("time", { part: "time" });
  readonly #first = h("button", {});
  readonly #second = h("button", {});
  #item!: Item;

  constructor(host: Host) {
    this.#host = host;
    this.summary = new Summary((click) => host.activate(this.#item, click));
    this.summary.element.prepend(this.#mark);
    this.summary.element.append(this.#time);
    this.element = h("li", {}, this.summary.element, h("div", { class: "tools" }, this.#first, this.#second));
  }

  /** Does nothing for the item that it already shows, unless `force` says that the strings or the time have changed. */
  show(item: Item, force: boolean): void {
    if (item === this.#item && !force) return;
    this.#item = item;
    const { strings } = this.#host;
    const { read, archived, occurred_at: time = item.created_at } = item;
    const state = read ? "item" : "item unread";
    set(this.element, { class: state, part: state, "data-id": item.id });
    this.summary.show(item);
    setText(this.#mark, read ? "" : `${strings.unread}: `);
    set(this.#time, { datetime: time });
    setText(this.#time, this.#host.formatTime(time));

    const offer = (button: HTMLElement, action: Action, name: Icon, label: string) => {
      showIcon(button, name, label);
      button.onclick = () => this.#host.act(action, item);
    };
    if (archived) offer(this.#first, "unarchive", "restore", strings.unarchive);
    else if (read) offer(this.#first, "unread", "dot", strings.markUnread);
    else offer(this.#first, "read", "check", strings.markRead);
    if (archived) offer(this.#second, "delete", "trash", strings.delete);
    else offer(this.#second, "archive", "archive", strings.archive);
  }
}
