import type { Belfry } from "../client.js";
import { type BelfryError, callSafely } from "../error.js";
import type { Timer } from "../time.js";
import type { Action, Filter, Frame, InboxList, Item, Preferences, Snapshot } from "../types.js";
import { markAllRead } from "./commands.js";
import { emit, h, icon, languageOf, reveal, set, setText } from "./dom.js";
import type { RenderItem } from "./host.js";
import { Panel, type PanelHost } from "./panel.js";
import { onEscape, onLeave, place } from "./popup.js";
import { quietEntries } from "./quiet.js";
import { type StringOverrides, textsWith } from "./strings.js";
import { styles } from "./styles.css.js";
import { parseTabs, type TabsOption } from "./tabs.js";
import { dueFormat, timeFormat } from "./time.js";
import { Toasts } from "./toasts.js";

let sheet: CSSStyleSheet | undefined;

/** A stream is refused with only a reason, so the list's refusal, which says what is wrong, is worth waiting for. */
function connectionError({ connection, loading, error }: Snapshot): BelfryError | undefined {
  if (connection.error?.status !== 4401) return connection.error;
  if (loading) return undefined;
  return error?.status === 401 ? error : connection.error;
}

interface Properties {
  strings?: StringOverrides;
  tabs?: TabsOption;
  renderItem?: RenderItem;
}

/** All that is inside the element's shadow root, and its ties to a client. */
export class View implements PanelHost {
  strings = textsWith();
  formatTime = timeFormat();
  formatDue = dueFormat();
  renderItem?: RenderItem;
  client?: Belfry;
  readonly element: HTMLElement;

  readonly #badge = h("span", { id: "badge", class: "badge", part: "badge", "aria-hidden": "true", hidden: true });
  readonly #bell = h(
    "button",
    { class: "bell", part: "bell", "aria-haspopup": "dialog", "aria-controls": "panel" },
    h("slot", { name: "icon" }, icon("bell")),
    this.#badge,
  );
  readonly #spoken = h("div", { class: "spoken", role: "status" });
  readonly #panel = new Panel(this);
  readonly #toasts = new Toasts(this, this.#bell);
  #list?: InboxList;
  #filter: Filter = {};
  #unlisten: (() => void)[] = [];
  #unsubscribe?: () => void;
  #unwatch: ((() => void) | undefined)[] = [];
  /** Ends what runs only while the panel shows. */
  #showing?: AbortController;
  #failure?: Timer;
  /** The ids in the latest request to mark items seen, which is not repeated if it fails. */
  #lastSeen?: string;
  #markingSeen = false;
  #lastError?: string;

  constructor(element: HTMLElement) {
    this.element = element;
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

  get outdated(): boolean {
    return !!this.client && !this.client.preferences;
  }

  get preferences(): Preferences | undefined {
    return this.client?.preferences?.getSnapshot().value;
  }

  /** Takes up the element's attributes and properties. */
  update(client: Belfry | undefined, { strings, tabs, renderItem }: Properties): void {
    const { element } = this;
    this.strings = textsWith(strings);
    this.formatTime = timeFormat(languageOf(element));
    this.formatDue = dueFormat(languageOf(element));
    this.renderItem = renderItem;
    if (client !== this.client) this.#attach(client);
    callSafely(() => this.#panel.tabs.configure(parseTabs(tabs)));

    const inline = element.hasAttribute("inline");
    const shown = element.isConnected && (inline || element.hasAttribute("open"));
    const opens = shown && !inline && !this.#showing;
    const panel = this.#panel.element;
    this.#showing?.abort();
    this.#showing = shown ? this.#watchPage(inline) : undefined;
    this.#watchValues(shown);
    // A name that lacks the count is described by the badge.
    const describedBy = this.strings.bell(1) === this.strings.bell(2) && "badge";
    set(this.#bell, { hidden: inline, "aria-expanded": `${shown}`, "aria-describedby": describedBy });
    set(panel, { popover: !inline && "manual", role: !inline && "dialog" });
    if (!shown && panel.matches(":focus-within")) this.#bell.focus({ preventScroll: true });
    reveal(panel, shown);
    if (shown) this.#toasts.clear();
    else this.#panel.clear();
    if (shown && !inline) place(panel, this.#bell);
    if (opens) this.#panel.open();
    this.render(true);
  }

  select(filter: Filter): void {
    this.#filter = filter;
    this.#lastSeen = undefined;
    this.#unsubscribe?.();
    this.#list = this.client?.list(filter);
    this.#unsubscribe = this.#list?.subscribe(() => this.render());
    this.render();
  }

  act(action: Action, item: Item): void {
    const { client, strings } = this;
    this.release(item);
    // The gateway cannot restore a deleted item, so that action is held back while Undo is on offer.
    const when = action === "delete" ? this.#panel.undo.offer(strings.itemDeleted, strings.undo) : undefined;
    const request = client?.act(action, item.id, { when });
    if (action === "archive") this.change(request, strings.itemArchived, () => client?.act("unarchive", item.id));
    else this.report(request);
    this.render();
  }

  change(request: Promise<unknown> | undefined, text: string, undo: () => Promise<unknown> | undefined): void {
    const bar = this.#panel.undo;
    let offering = true;
    this.report(request);
    // What has failed is not to be called done.
    request?.catch(() => offering && bar.end(true));
    void bar.offer(text, this.strings.undo).then((stands) => {
      offering = false;
      if (!stands) this.report(undo());
    });
  }

  keep(item: Item): void {
    if (this.#showing && this.#filter.status === "unread") this.#panel.rows.kept = { ...item, read: true };
  }

  release(item: Item): void {
    const { rows } = this.#panel;
    if (rows.kept?.id === item.id) rows.kept = undefined;
  }

  toggleMenu(item: Item, button: HTMLElement): void {
    this.#panel.menu.toggle(button, () => quietEntries(this, item));
  }

  loadMore(): void {
    void this.#list?.loadMore();
  }

  markAllRead(): void {
    const { client } = this;
    this.report(client && markAllRead(client, this.#filter.category));
  }

  dismiss(): void {
    this.element.removeAttribute("open");
    this.#bell.focus();
  }

  #attach(client: Belfry | undefined): void {
    for (const unlisten of this.#unlisten) unlisten();
    this.client = client;
    this.#forget();
    this.#unlisten = client
      ? [
          client.on("frame", (frame) => this.#follow(frame)),
          client.on("live", (event) => emit(this.element, "live", { event })),
          client.on("notification", (item, { replayed }) => this.#announce(item, replayed)),
        ]
      : [];
    this.select(this.#filter);
  }

  /** Tabs are named by the preferences' labels, so with tabs those are loaded before the panel opens. */
  #watchValues(shown: boolean): void {
    const { client } = this;
    const hasTabs = this.#panel.tabs.own.length > 0;
    const render = () => this.render();
    for (const unwatch of this.#unwatch) unwatch?.();
    this.#unwatch = [
      shown || hasTabs ? client?.preferences?.subscribe(render) : undefined,
      shown && hasTabs ? client?.categoryCounts?.subscribe(render) : undefined,
    ];
  }

  /** Updates the items that are on show apart from the list. */
  #follow(frame: Frame): void {
    const { rows } = this.#panel;
    const { kept } = rows;
    this.#toasts.follow(frame);
    rows.follow(frame);
    if (rows.kept !== kept) this.render();
  }

  #forget(): void {
    this.#toasts.clear();
    this.#panel.clear();
    this.#lastSeen = undefined;
    setText(this.#spoken, "");
  }

  #announce(item: Item, replayed: boolean): void {
    const wanted = emit(this.element, "notification", { item, replayed });
    if (!wanted || replayed || item.read || document.hidden) return;
    setText(this.#spoken, item.title || item.body || item.type);
    if (!this.#showing && !this.element.hasAttribute("no-toasts")) this.#toasts.add(item);
  }

  render(force = false): void {
    const snapshot = this.#list?.getSnapshot();
    const { unread = 0, unseen = 0 } = snapshot?.counts ?? {};
    const count = this.element.getAttribute("badge") === "unseen" ? unseen : unread;
    setText(this.#badge, count > 99 ? "99+" : `${count}`);
    this.#badge.hidden = !count;
    set(this.#bell, { "aria-label": this.strings.bell(unread) });
    // The client has dropped its items, as it does at a log-out.
    if (snapshot?.loading && !unread) this.#forget();

    const error = snapshot && connectionError(snapshot);
    if (error && error.reason !== this.#lastError && emit(this.element, "error", { error })) console.warn(error);
    this.#lastError = snapshot?.connection.status === "online" ? undefined : (error?.reason ?? this.#lastError);

    if (!this.#showing) return;
    this.#panel.show(snapshot, !!this.#failure, force);
    if (unseen && snapshot && !document.hidden && !this.#panel.inSettings) this.#markSeen(snapshot.items);
  }

  /** One request at a time, however fast items come. */
  #markSeen(items: readonly Item[]): void {
    const [newest] = items;
    if (this.#markingSeen || !newest || newest.archived || !this.client) return;
    // Between a category's items lie others, which the user has not been shown.
    const ids = this.#filter.category && items.flatMap(({ id, seen }) => (seen ? [] : id));
    const marked = `${ids || newest.id}`;
    if (!marked || marked === this.#lastSeen) return;
    this.#markingSeen = true;
    this.#lastSeen = marked;
    // The user did not ask for this, so a failure is not shown; the next opening tries again.
    const done = () => {
      this.#markingSeen = false;
      this.render();
    };
    this.client.act("seen", ids || { upTo: newest.id }).then(done, done);
  }

  #watchPage(inline: boolean): AbortController {
    const showing = new AbortController();
    const { signal } = showing;
    const options = { signal, capture: true };
    const panel = this.#panel;
    this.#lastSeen = undefined;
    const clock = setInterval(() => this.render(true), 30_000);
    signal.onabort = () => clearInterval(clock);
    const onVisibility = () => {
      // A phone may end a hidden page without notice.
      if (document.hidden) panel.undo.end(true);
      this.render(true);
    };
    document.addEventListener("visibilitychange", onVisibility, options);
    const { menu } = panel;
    const onMove = () => {
      if (!inline) place(panel.element, this.#bell);
      menu.refresh();
    };
    for (const type of ["resize", "scroll"]) addEventListener(type, onMove, options);
    if (!inline) onLeave(signal, [this.element], () => this.element.removeAttribute("open"));
    onEscape(
      signal,
      () => !inline || !!menu.owner,
      () => (menu.owner ? menu.close() : this.dismiss()),
    );
    return showing;
  }

  report(request: Promise<unknown> | undefined): void {
    request?.catch((error) => {
      if (error.reason === "cancelled") return;
      emit(this.element, "error", { error });
      clearTimeout(this.#failure);
      this.#failure = setTimeout(() => {
        this.#failure = undefined;
        this.render();
      }, 5000);
      this.render();
    });
  }
}
