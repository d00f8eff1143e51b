import { conceal, h, set, setText, whenUnattended } from "./dom.js";

/** The bar that offers to take back the latest change, such as Archive or Delete. */
export class UndoBar {
  readonly #text = h("span", { role: "status" });
  readonly #button = h("button", { class: "link", hidden: true });
  readonly element = h("div", { class: "spoken", part: "undo" }, this.#text, this.#button);
  #decide?: (stands: boolean) => void;

  constructor() {
    this.#button.onclick = () => this.end(false);
  }

  get offering(): boolean {
    return !!this.#decide;
  }

  /** Resolves with `true` once the change stands, or with `false` if the user takes it back. */
  offer(text: string, label: string): Promise<boolean> {
    this.end(true);
    this.#show(text, label);
    const cancelTimer = whenUnattended(this.element, () => this.end(true));
    return new Promise((resolve) => {
      this.#decide = (stands) => {
        cancelTimer();
        resolve(stands);
      };
    });
  }

  end(stands: boolean): void {
    this.#decide?.(stands);
    this.#decide = undefined;
    this.#show("", "");
  }

  #show(text: string, label: string): void {
    setText(this.#text, text);
    setText(this.#button, label);
    conceal(this.#button, !text);
    set(this.element, { class: text ? "undo" : "spoken" });
  }
}
