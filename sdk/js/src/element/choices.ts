import type { Item, ItemAction } from "../types.js";
import { chooseAction } from "./commands.js";
import { h, icon, safeLink, set, setText } from "./dom.js";
import type { Host } from "./host.js";

/** An item's buttons, and after a choice its outcome. Rows and toasts share it. */
export class Choices {
  readonly #buttons = h("div", {});
  readonly #note = h("span", { class: "note", role: "status" });
  readonly element = h("div", { class: "choices", part: "actions" }, this.#buttons, this.#note);
  /** A button was pressed here, and not on another device. */
  used = false;
  readonly #host: Host;
  #item!: Item;
  #drawn?: string;
  /** The gateway's reply may come before its frame. */
  #confirmed?: string;
  #problem?: "alreadyChosen" | "actionFailed";

  constructor(host: Host) {
    this.#host = host;
  }

  show(item: Item): void {
    this.#item = item;
    const { strings, outdated } = this.#host;
    const { actions = [], chosen = this.#confirmed } = item;
    // A request whose reply was lost may have worked.
    if (chosen && this.#problem === "actionFailed") this.#problem = undefined;
    setText(this.#note, this.#problem ? strings[this.#problem] : "");
    this.element.hidden = !actions.length || outdated;

    const drawn = JSON.stringify([actions, chosen, strings.answered]);
    if (drawn === this.#drawn) return;
    this.#drawn = drawn;
    const focused = this.element.matches(":focus-within");
    if (chosen) {
      const { label = strings.answered, done, url } = actions.find(({ id }) => id === chosen) ?? {};
      const href = safeLink(url);
      const attributes = { class: "outcome", part: "outcome", href, tabindex: !href && "-1" };
      const outcome = h("a", attributes, icon("check"), h("bdi", {}, done || label));
      this.#buttons.replaceChildren(outcome);
      if (focused) outcome.focus();
    } else {
      this.#buttons.replaceChildren(...actions.map((action) => this.#button(action)));
    }
  }

  #button(action: ItemAction): HTMLElement {
    const names = `action ${action.style ?? ""}`;
    const button = h("button", { class: names, part: names, dir: "auto" }, action.label);
    // A disabled button would drop the focus.
    const wait = (waiting: boolean) => {
      for (const each of this.#buttons.children) set(each, { "aria-disabled": waiting && "true" });
    };
    button.onclick = async () => {
      if (button.ariaDisabled) return;
      this.used = true;
      this.#problem = undefined;
      this.show(this.#item);
      wait(true);
      try {
        await chooseAction(this.#host, this.#item, action);
        this.#confirmed = action.id;
      } catch (error) {
        this.#problem = Object(error).reason === "already_chosen" ? "alreadyChosen" : "actionFailed";
      }
      wait(false);
      this.show(this.#item);
    };
    return button;
  }
}
