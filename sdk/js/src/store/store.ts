import { type BelfryError, cancelled, isRefusal } from "../error.js";
import { backoff, type Timer } from "../time.js";
import type {
  Connection,
  Filter,
  Frame,
  Intent,
  ListQuery,
  Page,
  Preferences,
  PreferencesPatch,
  Selection,
  Verb,
  VersionedCounts,
} from "../types.js";
import { Announcer } from "./announcer.js";
import { List, type ListSource } from "./list.js";
import { type Change, Mirror } from "./mirror.js";
import { overlay, type Pending, predictCounts, unanswered } from "./optimism.js";
import { RemotePreferences } from "./preferences.js";
import { Remote, type RemoteSource } from "./remote.js";
import { isKnownAction } from "./rules.js";

export interface Backend {
  list(query: ListQuery): Promise<Page>;
  act(action: Verb, selection: Selection): Promise<VersionedCounts>;
  countByCategory(): Promise<VersionedCounts>;
  preferences(patch?: PreferencesPatch): Promise<Preferences>;
}

const noCounts: VersionedCounts = { unread: 0, unseen: 0, version: -1 };
const cursorsRemembered = 1000;

/** Joins pages, frames and the user's own actions, in whatever order they come, into one picture of an inbox. */
export class Store implements ListSource, RemoteSource {
  backend?: Backend;
  connection: Connection = { status: "closed" };
  readonly mirror = new Mirror();
  counts = noCounts;
  /** The last frame's place. The mirror has been given every frame from the first one up to here. */
  position?: { cursor: string; version: number };
  /** Grows whenever the mirror is dropped, which voids the replies that are on their way. */
  epoch = 0;
  readonly preferences: RemotePreferences = new RemotePreferences(this, () => this.backend?.preferences());
  /** A frame does not say how it changes these, so they are fetched again. */
  readonly categoryCounts: Remote<VersionedCounts> = new Remote(this, () => this.backend?.countByCategory());

  readonly #lists = new Map<string, List>();
  /** For each page on its way, the changes that have come since it was asked for. */
  readonly #journals = new Set<Change[]>();
  #firstCursor?: string;
  /** The cursors of the pages that came before the stream's first frame. */
  #earlyCursors = new Set<string>();
  /** The cursors of the latest notifications. A tab that takes over may be behind this one, and send some again. */
  readonly #notified = new Set<string>();
  #pending: Pending[] = [];
  #lastAction: Promise<unknown> = Promise.resolve();
  readonly #announcer = new Announcer(() => {
    for (const view of this.#views()) view.announce();
  });
  #failures = 0;
  #retry?: Timer;

  get revision(): number {
    return this.#announcer.revision;
  }

  changed(): void {
    this.#announcer.changed();
  }

  list({ status, category: given = [], type }: Filter = {}): List {
    const names = [...new Set([given].flat())].filter(Boolean).sort();
    const category = names[0] && names;
    const key = JSON.stringify([status, category, type]);
    const list = this.#lists.get(key) ?? new List(this, { status, category, type });
    this.#lists.set(key, list);
    return list;
  }

  /** Forgets everything, and goes on with another backend or with none. */
  restart(backend?: Backend): void {
    this.backend = backend;
    this.position = undefined;
    this.#earlyCursors.clear();
    this.#notified.clear();
    this.#pending = [];
    this.#failures = 0;
    clearTimeout(this.#retry);
    this.#relist();
  }

  setConnection(connection: Connection): void {
    const { status, transport, error } = connection;
    const old = this.connection;
    if (status === old.status && transport === old.transport && error === old.error) return;
    const refused = status !== "connecting" && isRefusal(error);
    const signedOut = refused || (old.signedOut && (status === "connecting" || status === "offline"));
    this.connection = {
      status,
      ...(transport && { transport }),
      ...(error && { error }),
      ...(signedOut && { signedOut }),
    };
    // Whoever looks at this page next may be someone else.
    if (refused && !old.signedOut) this.restart(this.backend);
    if (status === "online") this.#loadAll();
    this.changed();
  }

  /** `after` is the cursor that the frame's sender held before it. Returns false for a repeated frame. */
  apply(frame: Frame, after: string | undefined): boolean {
    if (!("cursor" in frame) || !frame.cursor) return true;
    const { cursor, version = 0 } = frame;
    const held = this.position?.cursor;
    if (!held) {
      // What was loaded before the stream began is good only if the stream continues it.
      if (this.#pending.length || [...this.#earlyCursors].some((early) => early !== cursor)) this.#relist();
      this.#firstCursor = cursor;
      this.counts = { ...this.counts, version: -1 };
      this.preferences.doubt();
      this.categoryCounts.doubt();
    } else if (after !== held && cursor !== held) {
      // The frames in between, which may have held a reset, are lost.
      this.#pending = [];
      this.#relist();
    }
    this.position = { cursor, version };

    if (frame.kind === "reset") {
      // Ids may now name other items, so the actions that still wait are not sent.
      this.#pending = [];
      this.#relist();
    } else if (frame.kind === "state" && !isKnownAction(frame.action)) {
      this.#relist();
    } else if (frame.kind === "notification" || frame.kind === "updated" || frame.kind === "state") {
      this.mirror.apply(frame);
      for (const journal of this.#journals) journal.push(frame);
      for (const list of this.#lists.values()) list.notice(frame);
      this.categoryCounts.stale = true;
    } else if (frame.kind === "preferences") {
      this.preferences.follow(frame);
    }
    this.#advance("counts" in frame ? frame.counts : undefined);
    this.#announcer.changedInBurst();
    return cursor !== held && (frame.kind !== "notification" || this.#firstNotice(cursor));
  }

  /** Fetches and merges a page, unless it is void on arrival. `accept` runs in the same step as the merge. */
  async read(list: List, query: ListQuery, accept: (page: Page) => void): Promise<Page | undefined> {
    const { epoch, position } = this;
    const journal: Change[] = [];
    this.#journals.add(journal);
    try {
      const page = await this.backend?.list({ ...list.filter, ...query });
      if (!page || epoch !== this.epoch) return;
      if (!this.position) this.#earlyCursors.add(page.cursor);
      else if (!position && page.cursor !== this.#firstCursor) return;
      const overtaking = journal.filter((change) => change.version > page.version);
      this.mirror.merge(page, overtaking);
      accept(page);
      for (const change of overtaking) list.notice(change);
      this.#failures = 0;
      this.#advance(page.counts);
      this.changed();
      return page;
    } finally {
      this.#journals.delete(journal);
    }
  }

  /** Reports that something could not be loaded. */
  failed(error: BelfryError): void {
    clearTimeout(this.#retry);
    this.#retry = setTimeout(() => this.#loadAll(), backoff(this.#failures++) + (error.retryAfter ?? 0));
    this.changed();
  }

  /** Shows an action at once. */
  async act(action: Verb, selection: Selection, when?: Promise<boolean>): Promise<void> {
    const pending: Pending = { action, selection };
    this.#pending.push(pending);
    this.changed();
    if (when && !(await when.catch(() => false))) return this.#settle(pending);
    return this.#inTurn(() => this.#send(pending));
  }

  async updatePreferences(patch: PreferencesPatch): Promise<Preferences> {
    const { backend } = this;
    if (!backend) throw cancelled();
    return this.preferences.update(
      patch,
      this.#inTurn(() => backend.preferences(patch)),
    );
  }

  /** Changes are sent one by one, so that the gateway sees them in the user's order. */
  #inTurn<T>(send: () => Promise<T>): Promise<T> {
    const done = this.#lastAction.then(send);
    this.#lastAction = done.catch(() => {});
    return done;
  }

  unanswered(): Intent[] {
    return unanswered(this.#pending);
  }

  async #send(pending: Pending): Promise<void> {
    const { epoch, backend } = this;
    let counts: VersionedCounts | undefined;
    try {
      if (!backend || !this.#pending.includes(pending)) throw cancelled();
      const reply = await backend.act(pending.action, pending.selection);
      if (epoch === this.epoch) counts = reply;
    } finally {
      this.#settle(pending, counts);
    }
  }

  /** Without the counts of a reply, the action is taken back. */
  #settle(pending: Pending, counts?: VersionedCounts): void {
    pending.doneAt = counts?.version;
    if (!counts) this.#pending = this.#pending.filter((other) => other !== pending);
    this.#advance(counts);
    this.changed();
  }

  items() {
    return overlay(this.mirror, this.#pending);
  }

  predictedCounts() {
    return predictCounts(this.counts, this.mirror, this.#pending, (id) => this.knowsUnreadAbove(id));
  }

  knowsUnreadAbove(id: string): boolean {
    return [...this.#lists.values()].some(
      ({ floor, filter: { status, category, type } }) =>
        floor !== undefined &&
        floor <= id &&
        !category &&
        !type &&
        (!status || status === "unread" || status === "all"),
    );
  }

  #firstNotice(cursor: string): boolean {
    const notified = this.#notified;
    if (notified.has(cursor)) return false;
    if (notified.add(cursor).size > cursorsRemembered) notified.delete(notified.values().next().value as string);
    return true;
  }

  #advance(counts?: VersionedCounts): void {
    if (counts && counts.version > this.counts.version) this.counts = counts;
    const reached = this.position?.version ?? -1;
    this.#pending = this.#pending.filter(({ doneAt = Infinity }) => doneAt > reached);
  }

  #relist(): void {
    this.epoch++;
    this.mirror.clear();
    this.counts = noCounts;
    this.#pending = this.#pending.filter(({ doneAt }) => doneAt === undefined);
    for (const view of this.#views()) view.clear();
    this.changed();
  }

  #loadAll(): void {
    for (const view of this.#views()) void view.load();
  }

  #views() {
    return [...this.#lists.values(), this.preferences, this.categoryCounts];
  }
}
