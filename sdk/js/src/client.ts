import { Api } from "./api.js";
import { asBelfryError, BelfryError, callSafely, cancelled } from "./error.js";
import { loadPush } from "./on-demand.js";
import { Store } from "./store/store.js";
import { Link } from "./stream/link.js";
import { transports } from "./stream/transports.js";
import { backoff, type Timer } from "./time.js";
import type {
  Action,
  ActOptions,
  Events,
  Filter,
  Frame,
  InboxList,
  Options,
  Preferences,
  PreferencesPatch,
  PushOptions,
  PushState,
  Selection,
  Target,
  Verb,
  VersionedCounts,
  Watched,
} from "./types.js";

type Push = Awaited<ReturnType<typeof loadPush>>;

const idsPerRequest = 1000;

function check({ url, getToken, transports: chosen, pageSize = 1, timeout = 1 }: Options): void {
  const refuse = (problem: string) => {
    throw new TypeError(`Belfry: ${problem}`);
  };
  if (!url || /^(?!https?:)[\w.-]+:/i.test(`${url}`)) refuse("url must be the gateway's http or https address");
  if (getToken !== undefined && typeof getToken !== "function") refuse("getToken must be a function");
  if (chosen && !(chosen.length && chosen.every((name) => Object.hasOwn(transports, name)))) {
    refuse("transports must list some of websocket, sse and poll");
  }
  if (!(Number.isInteger(pageSize) && pageSize >= 1 && pageSize <= 200)) refuse("pageSize must be 1 to 200");
  if (!(timeout > 0)) refuse("timeout must be above 0");
}

/**
 * One user's inbox, kept current. It does nothing until `connect()`, so it can be made during server
 * rendering. As a list, it shows every item that is not archived.
 */
export class Belfry implements InboxList {
  readonly #options: Options;
  readonly #store = new Store();
  readonly #listeners = new Set<{ name: keyof Events; listener: Events[keyof Events] }>();
  #api?: Api;
  #link?: Link;
  #reconnect?: Timer;
  /** Changes of identity since the client was last online. */
  #switches = 0;

  readonly subscribe: InboxList["subscribe"] = this.list().subscribe;
  readonly getSnapshot: InboxList["getSnapshot"] = this.list().getSnapshot;
  readonly loadMore: InboxList["loadMore"] = this.list().loadMore;
  /** With the patches that are still under way applied. */
  readonly preferences: Watched<Preferences> = this.#store.preferences;
  /** The counts with `categories`, which has each category that has an unread item. */
  readonly categoryCounts: Watched<VersionedCounts> = this.#store.categoryCounts;

  constructor(options: Options) {
    check(options);
    this.#options = { ...options };
  }

  /** @internal An action made now has to wait for a token, and may be lost if the page leaves. */
  get awaitsToken(): boolean {
    return !!this.#api?.tokens.due;
  }

  /** Starts the client, ends a pause, or retries at once. It is safe to repeat. */
  connect(): void {
    clearTimeout(this.#reconnect);
    if (!this.#api) {
      const api: Api = new Api(this.#options, () => api === this.#api && this.#switchIdentity());
      this.#api = api;
      this.#store.restart(api);
      globalThis.addEventListener?.("pagehide", this.#sendUnanswered);
    }
    if (this.#link) this.#link.resume();
    else this.#link = new Link(this.#api, this.#store, (frame, after) => this.#deliver(frame, after), this.#healPush);
  }

  /** Drops the stream but keeps the items and the cursor, from which `connect()` resumes. */
  pause(): void {
    clearTimeout(this.#reconnect);
    this.#link?.close();
    this.#link = undefined;
    if (this.#api) this.#store.setConnection({ status: "offline" });
  }

  /** Sends the actions that still wait, stops, and forgets the token, the items and the cursor. Listeners stay. */
  close(): void {
    this.#sendUnanswered();
    this.#stop();
  }

  #stop(): void {
    globalThis.removeEventListener?.("pagehide", this.#sendUnanswered);
    this.pause();
    this.#api?.close();
    this.#api = undefined;
    this.#store.restart();
    this.#store.setConnection({ status: "closed" });
  }

  /** The list for a filter. Equal filters give the same list. */
  list(filter?: Filter): InboxList {
    return this.#store.list(filter);
  }

  /** Returns the function that removes the listener. */
  on<Name extends keyof Events>(name: Name, listener: Events[Name]): () => void {
    const entry = { name, listener };
    this.#listeners.add(entry);
    return () => void this.#listeners.delete(entry);
  }

  /** Changes items on every device. The change shows at once, and is taken back if the promise rejects. */
  async act(action: Action, target: Target, { when }: ActOptions = {}): Promise<void> {
    if (typeof target !== "string" && "upTo" in target) return this.#store.act(action, { up_to: target.upTo }, when);
    return this.#actOnEach(action, target, {}, when);
  }

  /** Marks items read, and records that the user opened them. */
  click(ids: string | readonly string[]): Promise<void> {
    return this.#actOnEach("click", ids);
  }

  /** Archives items until a time, when each returns as a new, unread item. */
  async snooze(ids: string | readonly string[], until: Date | string): Promise<void> {
    // An invalid date has no JSON. As text, it gets a refusal that names the field.
    return this.#actOnEach("snooze", ids, { until: (until as Date)?.toJSON?.() ?? `${until}` });
  }

  /** Picks one of an item's `actions`, and marks it read. If another was picked first, it rejects as `already_chosen`. */
  choose(id: string, action: string): Promise<void> {
    return this.#store.act("choose", { id, action });
  }

  async getPreferences(): Promise<Preferences> {
    if (!this.#api) throw cancelled();
    return this.#api.preferences();
  }

  /** Applies a JSON Merge Patch on every device. It shows at once, and is taken back if the promise rejects. */
  updatePreferences(patch: PreferencesPatch): Promise<Preferences> {
    return this.#store.updatePreferences(patch);
  }

  /** Asks for permission, and subscribes this browser to the user's push messages. Call it from a click. */
  async enablePush({ worker }: PushOptions = {}): Promise<void> {
    // A browser asks only while the click is fresh, so nothing is awaited first.
    await globalThis.Notification?.requestPermission();
    const obstacle = await this.#push("enable", worker);
    if (obstacle) throw new BelfryError(`push_${obstacle}`, `push is ${obstacle} here`);
  }

  /** Ends this browser's subscription, and closes its notifications. It needs no token. */
  disablePush(): Promise<void> {
    return this.#push("disable");
  }

  getPushState(): Promise<PushState> {
    return this.#push("state");
  }

  /** Nobody asked for this, so after a failure it waits for the next connection. */
  readonly #healPush = (): void => {
    if (globalThis.Notification?.permission === "granted") this.#push("heal").catch(() => {});
  };

  #push<Name extends keyof Push>(name: Name, worker?: string): ReturnType<Push[Name]> {
    const api = this.#api ?? new Api(this.#options, () => {});
    return loadPush()
      .then<unknown>((push) => push[name](api, worker))
      .catch((error) => Promise.reject(asBelfryError(error, "push_failed"))) as ReturnType<Push[Name]>;
  }

  async #actOnEach(action: Verb, target: string | readonly string[], rest?: Selection, when?: Promise<boolean>) {
    const ids = [target].flat();
    const requests = [];
    while (ids.length) requests.push(this.#store.act(action, { ids: ids.splice(0, idsPerRequest), ...rest }, when));
    await Promise.all(requests);
  }

  /** Marks the whole inbox as read, loaded or not, but for what arrives meanwhile. */
  markAllRead(): Promise<void> {
    return this.#actOnAll("read");
  }

  markAllSeen(): Promise<void> {
    return this.#actOnAll("seen");
  }

  async #actOnAll(action: Action): Promise<void> {
    const api = this.#api;
    if (!api) throw cancelled();
    let upTo = [...this.#store.mirror.keys()].sort().pop();
    if (!upTo || !this.#store.knowsUnreadAbove(upTo)) upTo = (await api.list({ limit: 1 })).items[0]?.id;
    if (api !== this.#api) throw cancelled();
    if (upTo) await this.act(action, { upTo });
  }

  /** Actions wait for each other and for tokens, but a page or a client that is leaving cannot. */
  readonly #sendUnanswered = (): void => {
    const intents = this.#store.unanswered();
    for (const intent of intents) this.#api?.actOnLeaving(intent);
    // The token at hand may be too old.
    if (this.awaitsToken) this.#link?.handOver(intents);
  };

  /** The wait keeps a source of ever different tokens from causing a busy loop. */
  #switchIdentity(): void {
    const paused = !this.#link;
    if (this.#store.connection.status === "online") this.#switches = 0;
    // One refusal is routine, as when a token has expired during sleep.
    const error = this.#switches ? this.#api?.tokens.refusal : undefined;
    this.#stop();
    if (paused) return;
    this.#store.setConnection({ status: error ? "offline" : "connecting", error });
    this.#reconnect = setTimeout(() => this.connect(), backoff(this.#switches++));
  }

  #deliver(frame: Frame, after?: string): void {
    const isNew = this.#store.apply(frame, after);
    // What is stored between two polls, or while SSE changes its token, is replayed but is news all the same.
    const wasAway = this.#store.connection.status !== "online";
    if (frame.kind === "synced") this.#switches = 0;
    this.#emit("frame", frame);
    if (frame.kind === "live") this.#emit("live", frame.event);
    if (frame.kind === "notification" && isNew && !frame.silent) {
      this.#emit("notification", frame.item, { replayed: wasAway && !!frame.replayed });
    }
  }

  #emit<Name extends keyof Events>(name: Name, ...values: Parameters<Events[Name]>): void {
    for (const entry of [...this.#listeners]) {
      if (entry.name === name && this.#api) callSafely(() => Reflect.apply(entry.listener, undefined, values));
    }
  }
}
