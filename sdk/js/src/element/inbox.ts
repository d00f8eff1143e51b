import type { Belfry } from "../client.js";
import type { Options } from "../types.js";
import type { RenderItem } from "./host.js";
import { OwnClient } from "./source.js";
import type { StringOverrides, Strings } from "./strings.js";
import type { TabsOption } from "./tabs.js";
import { View } from "./view.js";

// There is no HTMLElement on a server, where this module must load all the same.
const Base = (globalThis.HTMLElement ?? Object) as typeof HTMLElement;

let defaultUrl: string | undefined;

/** `<belfry-inbox>`: a bell with its badge, the inbox behind it, and toasts. */
export class BelfryInbox extends Base {
  static observedAttributes = [
    "url",
    "app",
    "token",
    "token-url",
    "cookie",
    "open",
    "inline",
    "badge",
    "lang",
    "tabs",
    "view",
  ];

  readonly #view = new View(this);
  readonly #own = new OwnClient();
  #given?: Belfry;
  #current?: Belfry;
  #getToken: Options["getToken"];
  #strings?: StringOverrides;
  #tabs?: TabsOption;
  #renderItem?: RenderItem;
  #scheduled = false;

  /** The client in use. One that is set here replaces the element's own, and is yours to connect and close. */
  get client(): Belfry | undefined {
    return this.#given ?? this.#current;
  }
  set client(client: Belfry | undefined) {
    this.#given = client;
    this.#schedule();
  }

  /** Another function counts as another user. */
  get getToken(): Options["getToken"] {
    return this.#getToken;
  }
  set getToken(getToken: Options["getToken"]) {
    this.#getToken = getToken;
    this.#schedule();
  }

  get token(): string | undefined {
    return this.getAttribute("token") ?? undefined;
  }
  set token(token: string | undefined) {
    this.setAttribute("token", token ?? "");
  }

  /** Replacements for any of the texts. */
  get strings(): Partial<Strings> | undefined {
    return this.#strings as Partial<Strings> | undefined;
  }
  set strings(strings: StringOverrides | undefined) {
    this.#strings = strings;
    this.#schedule();
  }

  /** Tabs of the page's own, in place of Unread. It takes precedence over the attribute. */
  get tabs(): TabsOption | undefined {
    return this.#tabs ?? this.getAttribute("tabs") ?? undefined;
  }
  set tabs(tabs: TabsOption | undefined) {
    this.#tabs = tabs;
    this.#schedule();
  }

  get renderItem(): RenderItem | undefined {
    return this.#renderItem;
  }
  set renderItem(renderItem: RenderItem | undefined) {
    this.#renderItem = renderItem;
    this.#schedule();
  }

  connectedCallback(): void {
    // Properties that were set before this class was defined hide its accessors.
    for (const name of ["client", "getToken", "token", "strings", "tabs", "renderItem"]) {
      if (!Object.hasOwn(this, name)) continue;
      const value = Reflect.get(this, name);
      Reflect.deleteProperty(this, name);
      Reflect.set(this, name, value);
    }
    this.#schedule();
  }

  disconnectedCallback(): void {
    this.#schedule();
  }

  attributeChangedCallback(): void {
    this.#schedule();
  }

  /** Changes made in one tick count as one, so a move within the page keeps the connection. */
  #schedule(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    queueMicrotask(() => {
      this.#scheduled = false;
      this.#current = undefined;
      try {
        if (this.isConnected && !this.#given) this.#current = this.#own.update(this, this.#getToken, defaultUrl);
        else this.#own.close();
      } finally {
        this.#view.update(this.isConnected ? this.client : undefined, this);
      }
    });
  }
}

/** Registers the element, where there is a DOM. `gatewayUrl` stands in for a missing `url` attribute. */
export function defineInbox(gatewayUrl?: string): void {
  defaultUrl ??= gatewayUrl;
  if (globalThis.customElements && !customElements.get("belfry-inbox"))
    customElements.define("belfry-inbox", BelfryInbox);
}
