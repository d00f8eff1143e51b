import type { Belfry } from "../client.js";
import type { BelfryError } from "../error.js";
import type { Timer } from "../time.js";
import type { Action, Filter, InboxList, Item, Snapshot } from "../types.js";
import { h, icon, reveal, set, setText } from "./dom.js";
import { Panel, type PanelHost } from "./panel.js";
import { defaultStrings, type Strings, timeFormat } from "./strings.js";
import { styles } from "./styles.css.js";
import { Toasts } from "./toasts.js";

const gap = 8;
let sheet: CSSStyleSheet | undefined;

/** A stream is refused with only a reason, so the list's refusal, which says what is wrong, is worth waiting for. */
function connectionError({ connection, loading, error }: Snapshot): BelfryError | undefined {
  if (connection.error?.status !== 4401) return connection.error;
  if (loading) return undefined;
  return error?.status === 401 ? error : connection.error;
}

/** All that is inside the element's shadow root, and its ties to a client. */
export class View implements PanelHost {
  strings: Strings = defaultStrings;
  formatTime = timeFormat(undefined);

  readonly #element: HTMLElement;
  readonly #badge = h("span", { class: "badge", part: "badge", "aria-hidden": "true", hidden: true });
  readonly #bell = h(
    "button",
    { class: "bell", part: "bell", "aria-haspopup": "dialog", "aria-controls": "panel" },
    h("slot", { name: "icon" }, icon("bell")),
    this.#badge,
  );
  readonly #spoken = h("div", { class: "spoken", role: "status" });
  readonly #panel = new Panel(this);
  readonly #toasts = new Toasts(this);
  #client?: Belfry;
  #list?: InboxList;
  #filter: Filter = {};
  #unlisten: (() => void)[] = [];
  #unsubscribe?: () => void;
  /** Ends what runs only while the panel shows. */
  #showing?: AbortController;
  #failure?: Timer;
  #seenUpTo?: string;
  #lastError?: string;

  constructor(element: HTMLElement) {
    this.#element = element;
    const root = element.attachShadow({ mode: "open" });
    // An adopted sheet needs no exception in the page's Content-Security-Policy.
    if (!sheet) {
      sheet = new CSSStyleSheet();
      sheet.replaceSync(styles);
    }
    root.adoptedStyleSheets = [sheet];
    root.append(this.#bell, this.#panel.element, this.#toasts.element, this.#spoken);
    this.#bell.onclick = () => element.toggleAttribute("open");
  }

  /** Takes up the element's attributes and properties. */
  update(client: Belfry | undefined, strings: Partial<Strings> | undefined): void {
    const element = this.#element;
    this.strings = { ...defaultStrings, ...strings };
    this.formatTime = timeFormat(element.closest("[lang]")?.getAttribute("lang") || undefined);
    if (client !== this.#client) this.#attach(client);

    const inline = element.hasAttribute("inline");
    const shown = element.isConnected && (inline || element.hasAttribute("open"));
    const opens = shown && !inline && !this.#showing;
    const panel = this.#panel.element;
    this.#showing?.abort();
    this.#showing = shown ? this.#watchPage(inline) : undefined;
    set(this.#bell, { hidden: inline, "aria-expanded": `${shown}` });
    set(panel, { popover: !inline && "manual", role: !inline && "dialog" });
    reveal(panel, shown);
    if (shown) this.#toasts.clear();
    else this.#panel.clear();
    this.#render(true);
    if (shown && !inline) this.#place();
    if (opens) this.#panel.focus();
  }

  select(filter: Filter): void {
    this.#filter = filter;
    this.#unsubscribe?.();
    this.#list = this.#client?.list(filter);
    this.#unsubscribe = this.#list?.subscribe(() => this.#render(false));
    this.#render(false);
  }

  act(action: Action, item: Item): void {
    this.#report(this.#client?.act(action, item.id));
  }

  activate(item: Item, click: MouseEvent): void {
    if (!item.read) this.act("read", item);
    const follows = this.#emit("open", { item });
    if (!follows) click.preventDefault();
    const leaves = !follows || (click.currentTarget as HTMLAnchorElement).href;
    const inNewTab = click.button || click.ctrlKey || click.metaKey;
    if (leaves && !inNewTab) setTimeout(() => this.#element.removeAttribute("open"));
  }

  loadMore(): void {
    void this.#list?.loadMore();
  }

  markAllRead(): void {
    this.#report(this.#client?.markAllRead());
  }

  reconnect(): void {
    this.#client?.connect();
  }

  dismiss(): void {
    this.#element.removeAttribute("open");
    this.#bell.focus();
  }

  #attach(client: Belfry | undefined): void {
    for (const unlisten of this.#unlisten) unlisten();
    this.#client = client;
    this.#forget();
    this.#unlisten = client
      ? [
          client.on("frame", (frame) => this.#toasts.follow(frame)),
          client.on("live", (event) => this.#emit("live", { event })),
          client.on("notification", (item, { replayed }) => this.#announce(item, replayed)),
        ]
      : [];
    this.select(this.#filter);
  }

  #forget(): void {
    this.#toasts.clear();
    this.#seenUpTo = undefined;
    setText(this.#spoken, "");
  }

  #announce(item: Item, replayed: boolean): void {
    const wanted = this.#emit("notification", { item, replayed });
    if (!wanted || replayed || item.read || document.hidden) return;
    setText(this.#spoken, item.title || item.body || item.type);
    if (!this.#showing && !this.#element.hasAttribute("no-toasts")) this.#toasts.add(item);
  }

  #render(force: boolean): void {
    const snapshot = this.#list?.getSnapshot();
    const { unread = 0, unseen = 0 } = snapshot?.counts ?? {};
    const count = this.#element.getAttribute("badge") === "unseen" ? unseen : unread;
    setText(this.#badge, count > 99 ? "99+" : `${count}`);
    this.#badge.hidden = !count;
    set(this.#bell, { "aria-label": this.strings.bell(unread) });
    // The client has dropped its items, as it does at a log-out.
    if (snapshot?.loading && !unread) this.#forget();

    const error = snapshot && connectionError(snapshot);
    if (error && error.reason !== this.#lastError && this.#emit("error", { error })) console.warn(error);
    this.#lastError = snapshot?.connection.status === "online" ? undefined : (error?.reason ?? this.#lastError);

    if (!this.#showing) return;
    this.#panel.show(snapshot, !!this.#failure, force);
    const newest = snapshot?.items[0]?.id;
    if (unseen && newest && newest !== this.#seenUpTo && !document.hidden && this.#filter.status !== "archived") {
      this.#seenUpTo = newest;
      // The user did not ask for this, so a failure is not shown; the next opening tries again.
      this.#client?.act("seen", { upTo: newest }).catch(() => {});
    }
  }

  #watchPage(inline: boolean): AbortController {
    const showing = new AbortController();
    const options = { signal: showing.signal, capture: true };
    const element = this.#element;
    this.#seenUpTo = undefined;
    const clock = setInterval(() => this.#render(true), 30_000);
    showing.signal.onabort = () => clearInterval(clock);
    document.addEventListener("visibilitychange", () => this.#render(true), options);
    if (inline) return showing;
    for (const type of ["resize", "scroll"]) addEventListener(type, () => this.#place(), options);
    for (const type of ["pointerdown", "focusin"]) {
      addEventListener(
        type,
        (event) => event.composedPath().includes(element) || element.removeAttribute("open"),
        options,
      );
    }
    addEventListener("keydown", (press) => press.key === "Escape" && this.dismiss(), options);
    return showing;
  }

  /** Puts the panel under the bell, or over it if there is more room there, and inside the window. */
  #place(): void {
    const bell = this.#bell.getBoundingClientRect();
    const { style, offsetWidth } = this.#panel.element;
    const { clientWidth } = document.documentElement;
    const above = bell.top > innerHeight - bell.bottom;
    const left = bell.left > clientWidth / 2 ? bell.right - offsetWidth : bell.left;
    const place = {
      left: Math.max(gap, Math.min(left, clientWidth - offsetWidth - gap)),
      top: above ? undefined : bell.bottom + gap,
      bottom: above ? innerHeight - bell.top + gap : undefined,
      room: (above ? bell.top : innerHeight - bell.bottom) - 2 * gap,
    };
    for (const [name, pixels] of Object.entries(place)) {
      style.setProperty(`--${name}`, pixels === undefined ? "auto" : `${pixels}px`);
    }
  }

  #report(action: Promise<void> | undefined): void {
    action?.catch((error) => {
      if (error.reason === "cancelled") return;
      this.#emit("error", { error });
      clearTimeout(this.#failure);
      this.#failure = setTimeout(() => {
        this.#failure = undefined;
        this.#render(false);
      }, 5000);
      this.#render(false);
    });
  }

  /** Returns false if a listener prevented the default. */
  #emit(name: string, detail: object): boolean {
    const event = new CustomEvent(`belfry-${name}`, { detail, bubbles: true, composed: true, cancelable: true });
    return this.#element.dispatchEvent(event);
  }
}
