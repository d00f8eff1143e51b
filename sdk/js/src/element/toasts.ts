import { afterFrame } from "../store/rules.js";
import type { Frame, Item } from "../types.js";
import { Choices } from "./choices.js";
import { actOnce } from "./clicks.js";
import { openItem } from "./commands.js";
import { h, reveal, showIcon, whenUnattended } from "./dom.js";
import type { Host } from "./host.js";
import { keepScrolling, onEscape } from "./popup.js";
import { Summary } from "./summary.js";

const mostAtOnce = 3;
const checkEvery = 250;

interface Toast {
  element: HTMLElement;
  summary: Summary;
  choices: Choices;
  item: Item;
  cancelTimer?: () => void;
}

function show(toast: Toast, item: Item): void {
  toast.item = item;
  toast.element.classList.toggle("faces", !!item.actor);
  toast.summary.show(item);
  toast.choices.show(item);
}

/** Short notices of new items. One stays while it is pointed at or has the focus. */
export class Toasts {
  readonly element = h("div", { class: "toasts", part: "toasts", popover: "manual", hidden: true });
  readonly #shown = new Map<string, Toast>();
  readonly #host: Host;
  readonly #bell: HTMLElement;
  /** Ends what runs only while there are toasts. */
  #watching?: AbortController;
  #focusCameFrom?: HTMLElement;

  constructor(host: Host, bell: HTMLElement) {
    this.#host = host;
    this.#bell = bell;
    actOnce(this.element);
    keepScrolling(this.element);
    this.element.addEventListener("focusin", ({ relatedTarget }) => {
      const from = relatedTarget as HTMLElement | null;
      if (from && !this.element.contains(from)) this.#focusCameFrom = from;
    });
  }

  add(item: Item): void {
    const summary = new Summary((click, link) => {
      const leaves = openItem(this.#host, toast.item, click, link);
      // A link that has left the document is not followed.
      if (leaves || !summary.expanded) setTimeout(() => this.#remove(item.id));
    });
    const choices = new Choices(this.#host);
    const dismiss = h("button", {});
    showIcon(dismiss, "close", this.#host.strings.dismiss);
    dismiss.onclick = () => this.#remove(item.id);
    const element = h("div", { class: "toast", part: "toast" }, summary.element, choices.element, dismiss);
    const toast: Toast = { element, summary, choices, item };
    show(toast, item);
    this.#shown.set(item.id, toast);
    this.element.append(element);
    const idle = [...this.#shown].filter(([, other]) => !other.element.matches(":focus-within"));
    if (this.#shown.size > mostAtOnce && idle[0]) this.#remove(idle[0][0]);
    this.#watching ??= this.#watch();
  }

  /** A toast follows its item: it shows an edit, and goes when that is replaced, retracted or dealt with elsewhere. */
  follow(frame: Frame): void {
    for (const [id, toast] of this.#shown) {
      const item = afterFrame(toast.item, frame);
      if (!item || item.archived || (item.read && !toast.summary.expanded && !toast.choices.used)) {
        this.#remove(id);
      } else if (item !== toast.item) {
        show(toast, item);
      }
    }
  }

  clear(): void {
    for (const id of this.#shown.keys()) this.#remove(id);
  }

  #watch(): AbortController {
    const watching = new AbortController();
    const timer = setInterval(() => this.#showIfUsable(), checkEvery);
    watching.signal.onabort = () => clearInterval(timer);
    onEscape(
      watching.signal,
      () => this.element.matches(":focus-within"),
      () => this.clear(),
    );
    this.#showIfUsable();
    return watching;
  }

  /** A modal, of whatever kind, puts the rest of the page out of the pointer's reach. The toasts wait until it goes. */
  #showIfUsable(): void {
    const { element } = this;
    reveal(element, true);
    const { x, y, width, height } = element.getBoundingClientRect();
    const root = element.getRootNode() as ShadowRoot;
    const usable = element.contains(root.elementFromPoint(x + width / 2, y + height / 2));
    if (!usable) reveal(element, false);
    for (const [id, toast] of this.#shown) {
      if (!usable) toast.cancelTimer?.();
      toast.cancelTimer = usable
        ? (toast.cancelTimer ?? whenUnattended(toast.element, () => this.#remove(id)))
        : undefined;
    }
  }

  #remove(id: string): void {
    const toast = this.#shown.get(id);
    if (!toast) return;
    this.#shown.delete(id);
    toast.cancelTimer?.();
    // The focus goes to the first of these that takes it.
    const [next] = this.#shown.values();
    for (const heir of [next?.element.querySelector<HTMLElement>(".tool"), this.#focusCameFrom, this.#bell]) {
      if (toast.element.matches(":focus-within")) heir?.focus({ preventScroll: true });
    }
    toast.element.remove();
    if (next) return;
    this.#watching?.abort();
    this.#watching = this.#focusCameFrom = undefined;
    reveal(this.element, false);
  }
}
