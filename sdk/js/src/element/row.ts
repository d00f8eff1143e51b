import type { Action, Item } from "../types.js";
import { Choices } from "./choices.js";
import { openItem } from "./commands.js";
import { h, type Icon, icon, set, setText, showIcon } from "./dom.js";
import type { Host, RenderItem } from "./host.js";
import { OwnRow } from "./own-row.js";
import { Summary } from "./summary.js";

const tag = (part: string, picture: Icon, text: string) => h("span", { class: "tag", part }, icon(picture), text);

/** One item of the list. It is updated in place, so that focus stays. */
export class Row {
  readonly element: HTMLLIElement;
  /** The texts or the time of day have changed since it was drawn. */
  stale = true;
  readonly #host: Host;
  readonly #summary: Summary;
  readonly #choices: Choices;
  readonly #mark = h("span", { class: "spoken" });
  readonly #time = h("time", { part: "time" });
  readonly #meta = h("span", { class: "meta" }, this.#time);
  readonly #first = h("button", {});
  readonly #second = h("button", {});
  readonly #more = h("button", { part: "more", "aria-haspopup": "menu", "aria-expanded": "false" });
  #own?: OwnRow;
  #renderItem?: RenderItem;
  #item!: Item;

  constructor(host: Host) {
    this.#host = host;
    this.#choices = new Choices(host);
    this.#summary = new Summary((click, link) => openItem(host, this.#item, click, link));
    this.#summary.element.prepend(this.#mark);
    this.#summary.element.append(this.#meta);
    this.#more.onclick = () => host.toggleMenu(this.#item, this.#more);
    const tools = h("div", { class: "tools", part: "tools" }, this.#first, this.#second, this.#more);
    this.element = h("li", {}, this.#summary.element, this.#choices.element, tools);
  }

  /** Returns whether there was anything to draw. */
  show(item: Item): boolean {
    const old = this.#item;
    this.#item = item;
    // Opening the panel marks every item seen, which no row shows.
    const fields = Object.keys(item === old ? {} : { ...old, ...item }) as (keyof Item)[];
    const changed = fields.some((field) => field !== "seen" && item[field] !== old?.[field]);
    if (!changed && !this.stale) return false;
    this.stale = false;
    const { strings, renderItem } = this.#host;
    const { read, archived } = item;
    const state = read ? "item" : "item unread";
    set(this.element, { class: state, part: state, "data-id": item.id });
    this.#summary.show(item);
    this.#choices.show(item);
    setText(this.#mark, read ? "" : `${strings.unread}: `);
    this.#showMeta(item);

    if (renderItem && !this.#own) {
      this.#own = new OwnRow(this.#host, this.#summary.element);
      this.element.prepend(this.#own.element);
    }
    if (changed || renderItem !== this.#renderItem) this.#own?.show(item);
    this.#renderItem = renderItem;

    const offer = (button: HTMLElement, action: Action, name: Icon, label: string) => {
      showIcon(button, name, label);
      button.onclick = () => this.#host.act(action, this.#item);
    };
    if (archived) offer(this.#first, "unarchive", "restore", strings.unarchive);
    else if (read) offer(this.#first, "unread", "dot", strings.markUnread);
    else offer(this.#first, "read", "check", strings.markRead);
    if (archived) offer(this.#second, "delete", "trash", strings.delete);
    else offer(this.#second, "archive", "archive", strings.archive);
    showIcon(this.#more, "more", strings.more);
    this.#more.hidden = this.#host.outdated;
    return true;
  }

  remove(): void {
    this.element.remove();
    this.#own?.clear();
  }

  #showMeta(item: Item): void {
    const host = this.#host;
    const { strings } = host;
    const { count = 1, archived, muted, snoozed_until: until } = item;
    const { datetime, text, full } = host.formatTime(item);
    set(this.#time, { datetime, title: full });
    setText(this.#time, text);
    const meta = this.#meta;
    while (this.#time.nextSibling) this.#time.nextSibling.remove();
    if (count > 1) meta.append(tag("count", "stack", strings.grouped(count)));
    if (archived && until) meta.append(tag("snoozed", "clock", strings.returns(host.formatDue(new Date(until)))));
    else if (archived && muted) meta.append(tag("muted", "mute", strings.muted));
  }
}
