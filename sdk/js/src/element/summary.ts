import type { Item } from "../types.js";
import { avatar } from "./avatar.js";
import { h, safeLink, set, setText } from "./dom.js";

/** An item's avatar and text, as a link if it has a safe address and else as a button. Rows and toasts share it. */
export class Summary {
  readonly #title = h("span", { class: "title", part: "title", dir: "auto" });
  readonly #body = h("span", { class: "body", part: "body", dir: "auto" });
  #avatar = avatar(undefined);
  /** The JSON of the actor on show. Drawing the same one again would make the picture flicker. */
  #actor?: string;
  readonly element = h(
    "a",
    { class: "summary", part: "summary", tabindex: "0" },
    this.#avatar,
    this.#title,
    this.#body,
  );

  constructor(onActivate: (click: MouseEvent, link: HTMLAnchorElement) => void) {
    const { element } = this;
    element.onclick = (click) => {
      this.#expand();
      onActivate(click, element);
    };
    element.onfocus = () => element.matches(":focus-visible") && this.#expand();
    element.onauxclick = (click) => {
      if (click.button === 1 && element.href) onActivate(click, element);
    };
    element.onkeydown = (press) => {
      if (element.href || (press.key !== "Enter" && press.key !== " ")) return;
      press.preventDefault();
      element.click();
    };
  }

  /** Whether the text was too long, and has been opened. */
  get expanded(): boolean {
    return this.element.classList.contains("expanded");
  }

  /** It never closes again, which would move the buttons from under a pointer on its way to them. */
  #expand(): void {
    const cut = [this.#title, this.#body].some((text) => text.scrollHeight > text.clientHeight + 1);
    if (cut && !this.element.href) this.element.classList.add("expanded");
  }

  show({ title, body = "", type, url, actor }: Item): void {
    const href = safeLink(url);
    set(this.element, { href, role: !href && "button" });
    setText(this.#title, title || (body ? "" : type));
    setText(this.#body, body);
    if (JSON.stringify(actor) === this.#actor) return;
    this.#actor = JSON.stringify(actor);
    const old = this.#avatar;
    this.#avatar = avatar(actor);
    old.replaceWith(this.#avatar);
  }
}
