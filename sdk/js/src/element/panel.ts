import type { Filter, Snapshot } from "../types.js";
import { actOnce } from "./clicks.js";
import { conceal, h, icon, set, setText, showIcon } from "./dom.js";
import type { Host } from "./host.js";
import { Menu } from "./menu.js";
import { keepScrolling } from "./popup.js";
import { Rows } from "./rows.js";
import { Settings } from "./settings.js";
import { Tabs } from "./tabs.js";
import { UndoBar } from "./undo.js";

export interface PanelHost extends Host {
  select(filter: Filter): void;
  render(): void;
  loadMore(): void;
  markAllRead(): void;
  dismiss(): void;
}

/** The header, the tabs and the list or the preferences, with their empty, loading and offline states. */
export class Panel {
  readonly element: HTMLElement;
  readonly rows: Rows;
  readonly tabs: Tabs;
  readonly menu = new Menu();
  readonly undo = new UndoBar();
  readonly #host: PanelHost;
  readonly #settings: Settings;
  readonly #back = h("button", { id: "back" });
  readonly #heading = h("h2", { id: "heading" });
  readonly #markAll = h("button", { class: "link" });
  readonly #toSettings = h("button", { part: "settings" });
  readonly #close = h("button", { id: "close" });
  readonly #noticeText = h("span", { role: "status" });
  readonly #reconnect = h("button", { class: "link" });
  readonly #notice = h("div", { part: "notice" }, this.#noticeText, this.#reconnect);
  readonly #picture = h("div", { class: "picture" });
  readonly #message = h("p", {});
  readonly #retry = h("button", { class: "link" });
  readonly #blank = h("div", { class: "blank", part: "empty" }, this.#picture, this.#message, this.#retry);
  readonly #skeleton = h("div", { class: "skeleton", role: "img" }, h("i", {}), h("i", {}), h("i", {}));
  readonly #view: HTMLElement;
  readonly #nearEnd: IntersectionObserver;
  #settingsAsked = false;

  constructor(host: PanelHost) {
    this.#host = host;
    this.rows = new Rows(host);
    this.#settings = new Settings(host);
    this.tabs = new Tabs((filter) => {
      this.#view.scrollTop = 0;
      this.rows.kept = undefined;
      host.select(filter);
    });
    this.#view = h("div", { id: "view" }, this.rows.element, this.#settings.element, this.#skeleton, this.#blank);
    this.element = h(
      "section",
      { id: "panel", part: "panel", "aria-labelledby": "heading", tabindex: "-1", hidden: true },
      h("header", { part: "header" }, this.#back, this.#heading, this.#markAll, this.#toSettings, this.#close),
      this.tabs.element,
      this.#notice,
      this.#view,
      this.undo.element,
      this.menu.element,
    );
    for (const area of [this.#view, this.undo.element, this.#toSettings]) actOnce(area);
    keepScrolling(this.element);
    this.element.onkeydown = (press) => {
      if ((press.ctrlKey || press.metaKey) && press.key === "z" && this.undo.offering) {
        press.preventDefault();
        this.undo.end(false);
      }
    };
    this.#view.onscroll = () => this.menu.refresh();
    this.#markAll.onclick = () => this.#markAll.ariaDisabled === "true" || host.markAllRead();
    this.#toSettings.onclick = () => this.#turnTo(true);
    this.#back.onclick = () => this.#turnTo(false);
    this.#close.onclick = () => host.dismiss();
    this.#reconnect.onclick = () => host.client?.connect();
    this.#retry.onclick = () => host.loadMore();
    this.#nearEnd = new IntersectionObserver((seen) => seen.at(-1)?.isIntersecting && host.loadMore(), {
      root: this.#view,
      rootMargin: "300px",
    });
  }

  /** Whether it shows the preferences, and so no item. */
  get inSettings(): boolean {
    return this.#settingsAsked || this.#host.element.getAttribute("view") === "preferences";
  }

  /** Starts where new items are: at the top, and not in the archive. */
  open(): void {
    this.#settingsAsked = false;
    this.tabs.reset();
    if (this.inSettings) this.element.focus({ preventScroll: true });
    else this.tabs.focus();
  }

  /** Takes every item and preference out of the page. */
  clear(): void {
    this.#nearEnd.disconnect();
    this.menu.close();
    this.undo.end(true);
    this.#settings.show(undefined);
    this.rows.kept = undefined;
    this.rows.show([], false);
  }

  /** `snapshot` is missing while the element has no user. */
  show(snapshot: Snapshot | undefined, actionFailed: boolean, force: boolean): void {
    const { strings, client, preferences } = this.#host;
    const { inSettings, tabs } = this;
    const { counts, connection } = snapshot ?? {};
    const content: Partial<Snapshot> | undefined = inSettings
      ? client && { ...client.preferences.getSnapshot(), loading: !preferences }
      : snapshot;
    const { items = [], hasMore = false, error } = content ?? {};

    const unread = tabs.show(strings, counts?.unread ?? 0, client?.categoryCounts?.getSnapshot().value, preferences);
    this.#showHeader(unread);

    const signedOut = !!connection?.signedOut && !items.length;
    const cutOff = connection?.status === "closed" && !!connection.error;
    const offline = connection?.status === "offline" && !signedOut;
    const trouble = cutOff ? strings.disconnected : offline ? strings.offline : "";
    const notice = actionFailed ? strings.actionFailed : trouble;
    setText(this.#noticeText, notice);
    setText(this.#reconnect, strings.retry);
    set(this.#notice, { class: notice ? "notice" : "spoken" });
    conceal(this.#reconnect, !cutOff);

    const loading = !!content?.loading && !signedOut && (connection?.status !== "closed" || cutOff);
    const expectsMore = (loading || hasMore) && !error;
    const { id, picture, empty } = tabs.current;
    this.rows.show(items, force);
    this.#settings.show(inSettings ? preferences : undefined);
    set(this.#view, {
      role: !inSettings && "tabpanel",
      "aria-labelledby": !inSettings && id,
      "aria-busy": `${loading}`,
    });
    set(this.#skeleton, { hidden: !expectsMore, "aria-label": strings.loading });
    const failed = !!error && !signedOut;
    // Preferences have no next page to ask for, and the client tries again by itself.
    conceal(this.#retry, !failed || inSettings);
    this.#blank.hidden =
      expectsMore || (inSettings ? !!preferences || !client : this.rows.element.hasChildNodes() && !failed);
    this.#picture.replaceChildren(icon(failed ? "alert" : signedOut ? "bell" : picture));
    const failure = inSettings ? "preferencesFailed" : "loadFailed";
    setText(this.#message, strings[signedOut ? "signedOut" : failed ? failure : empty]);
    setText(this.#retry, strings.retry);
    this.menu.refresh();

    // Observing afresh reports again, in case the end is still in sight after a page.
    this.#nearEnd.disconnect();
    if (hasMore && !error) this.#nearEnd.observe(this.#skeleton);
  }

  #showHeader(unread: number): void {
    const { strings } = this.#host;
    const { inSettings } = this;
    setText(this.#heading, inSettings ? strings.preferences : strings.title);
    setText(this.#markAll, strings.markAllRead);
    // A disabled button would drop the focus that it has just been given.
    set(this.#markAll, { "aria-disabled": `${!unread}` });
    showIcon(this.#back, "back", strings.back);
    showIcon(this.#toSettings, "sliders", strings.preferences);
    showIcon(this.#close, "close", strings.close);
    conceal(this.#back, !this.#settingsAsked);
    for (const control of [this.#markAll, this.tabs.element]) conceal(control, inSettings);
    conceal(this.#toSettings, inSettings || this.#host.outdated);
  }

  #turnTo(settings: boolean): void {
    this.#settingsAsked = settings;
    this.undo.end(true);
    this.#view.scrollTop = 0;
    this.rows.kept = undefined;
    this.#host.render();
    (settings ? this.#back : this.#toSettings).focus();
  }
}
