import { selects } from "../store/rules.js";
import type { Timer } from "../time.js";
import type { Frame, Item } from "../types.js";
import { h, reveal, showIcon } from "./dom.js";
import { type Host, Summary } from "./row.js";

const mostAtOnce = 3;
const lifetime = 6000;

interface Toast {
  element: HTMLElement;
  summary: Summary;
  item: Item;
  timer?: Timer;
}

/** Short notices of new items. One stays while it is pointed at or has the focus. */
export class Toasts {
  readonly element = h("div", { class: "toasts", part: "toasts", popover: "manual", hidden: true });
  readonly #shown = new Map<string, Toast>();
  readonly #host: Host;

  constructor(host: Host) {
    this.#host = host;
  }

  add(item: Item): void {
    const summary = new Summary((click) => {
      this.#host.activate(toast.item, click);
      // A link that has left the document is not followed.
      setTimeout(() => this.#remove(item.id));
    });
    summary.show(item);
    const dismiss = h("button", {});
    showIcon(dismiss, "close", this.#host.strings.dismiss);
    dismiss.onclick = () => this.#remove(item.id);
    const toast: Toast = {
      element: h("div", { class: "toast", part: "toast" }, summary.element, dismiss),
      summary,
      item,
    };
    const linger = () => {
      toast.timer = setTimeout(
        () => (toast.element.matches(":hover, :focus-within") ? linger() : this.#remove(item.id)),
        lifetime,
      );
    };
    linger();
    this.#shown.set(item.id, toast);
    for (const id of [...this.#shown.keys()].slice(0, -mostAtOnce)) this.#remove(id);
    this.element.append(toast.element);
    reveal(this.element, true);
  }

  /** A toast follows its item: it shows an edit, and goes when that is replaced, retracted or dealt with elsewhere. */
  follow(frame: Frame): void {
    for (const [id, toast] of this.#shown) {
      if (frame.kind === "updated" && frame.item.id === id) {
        toast.item = frame.item;
        toast.summary.show(frame.item);
      }
      const settled = frame.kind === "state" && /^(read|archive|delete)$/.test(frame.action) && selects(frame, id);
      if (settled || frame.kind === "reset" || (frame.kind === "notification" && frame.replaces === id))
        this.#remove(id);
    }
  }

  clear(): void {
    for (const id of this.#shown.keys()) this.#remove(id);
  }

  #remove(id: string): void {
    const toast = this.#shown.get(id);
    clearTimeout(toast?.timer);
    toast?.element.remove();
    this.#shown.delete(id);
    reveal(this.element, this.#shown.size > 0);
  }
}
