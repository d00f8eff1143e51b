import type {
  Action,
  Filter,
  Frame,
  Item,
  ListQuery,
  Page,
  Preferences,
  PreferencesPatch,
  Selection,
  Verb,
} from "../../src/types.js";

/** A seeded generator (xorshift) of integers below a bound. */
export function generator(seed: number): (bound: number) => number {
  let state = Math.imul(seed, 0x9e3779b1) || 1;
  return (bound) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) % bound;
  };
}

export const idOf = (version: number) => `${version}`.padStart(6, "0");

/** The gateway's side of one inbox, written from the manual and sharing no code with the store. */
export class ModelInbox {
  history = 0;
  #items = new Map<string, Item>();
  /** Entry n is the frame of version n + 1. */
  #log: Frame[] = [];
  #switches = { categories: new Map<string, boolean>(), topics: new Map<string, boolean>() };
  #zone?: string;
  #preferredAt = 0;

  get version(): number {
    return this.#log.length;
  }

  place(version = this.version) {
    return { cursor: `${this.history}.${version}`, version };
  }

  counts() {
    const current = this.matching({});
    const [unread = 0, unseen = 0] = (["read", "seen"] as const).map((mark) => current.filter((i) => !i[mark]).length);
    return { unread, unseen, version: this.version };
  }

  countByCategory() {
    const categories: Record<string, { unread: number; unseen: number }> = {};
    for (const { category = "", seen } of this.matching({ status: "unread" })) {
      const { unread = 0, unseen = 0 } = categories[category] ?? {};
      categories[category] = { unread: unread + 1, unseen: unseen + (seen ? 0 : 1) };
    }
    return { ...this.counts(), categories };
  }

  preferences(): Preferences {
    const entries = (switches: Map<string, boolean>) =>
      Object.fromEntries([...switches].map(([name, inbox]) => [name, { inbox }]));
    return {
      categories: entries(this.#switches.categories),
      topics: entries(this.#switches.topics),
      ...(this.#zone && { time_zone: this.#zone }),
      version: this.#preferredAt,
      available: { a: { label: "A", required: false } },
      channels: ["inbox"],
    };
  }

  prefer(patch: PreferencesPatch): void {
    const before = JSON.stringify(this.preferences());
    for (const kind of ["categories", "topics"] as const) {
      if (patch[kind] === null) this.#switches[kind].clear();
      for (const [name, switches] of Object.entries(patch[kind] ?? {})) {
        if (typeof switches?.inbox === "boolean") this.#switches[kind].set(name, switches.inbox);
        else this.#switches[kind].delete(name);
      }
    }
    if (patch.time_zone !== undefined) this.#zone = patch.time_zone ?? undefined;
    if (JSON.stringify(this.preferences()) === before) return;
    this.#preferredAt = this.version + 1;
    const { version: _version, available: _available, channels: _channels, ...preferences } = this.preferences();
    this.#append({ kind: "preferences", preferences });
  }

  matching({ status, category }: Filter): Item[] {
    const shows = ({ read, archived, snoozed_until }: Item) =>
      ({
        current: !archived,
        unread: !archived && !read,
        read: !archived && read,
        archived,
        snoozed: !!snoozed_until,
        all: true,
      })[status ?? "current"];
    return [...this.#items.values()]
      .filter((item) => shows(item) && (!category || [category].flat().some((name) => name === item.category)))
      .reverse();
  }

  list({ limit = 3, page, ...filter }: ListQuery): Page {
    const older = this.matching(filter).filter((item) => !page || item.id < page);
    // A smaller page than was asked for makes a refill span several.
    const items = older.slice(0, Math.min(limit, 4));
    const next = older.length > items.length ? (items.at(-1)?.id ?? null) : null;
    return { items, next, ...this.place(), counts: this.counts(), tenant: "default", user: "model" };
  }

  publish(category: string, key?: string): void {
    const old = key ? [...this.#items.values()].find((item) => item.key === key) : undefined;
    const replaces = old?.id;
    if (replaces) this.#items.delete(replaces);
    const id = idOf(this.version + 1);
    const content = {
      event_id: `${this.history}.${id}`,
      type: "test",
      schema_version: 1,
      created_at: "",
      category,
      key,
      ...(key && { count: old && !old.read && !old.archived ? (old.count ?? 0) + 1 : 1 }),
    };
    const muted = this.#switches.categories.get(category) === false;
    const item = { id, ...content, seen: false, read: false, archived: muted, ...(muted && { muted }) };
    this.#items.set(id, item);
    this.#append({ kind: "notification", item, replaces, ...(muted && { silent: true }) });
  }

  /** Ends the oldest snooze, as when its time has come. */
  wake(): void {
    const snoozed = this.matching({ status: "snoozed" }).at(-1);
    if (!snoozed) return;
    const { snoozed_until: _until, muted: _muted, ...old } = snoozed;
    const item = { ...old, id: idOf(this.version + 1), seen: false, read: false, archived: false };
    this.#items.delete(old.id);
    this.#items.set(item.id, item);
    this.#append({ kind: "notification", item, replaces: old.id });
  }

  edit(id: string): void {
    const old = this.#items.get(id);
    if (old) this.#update({ ...old, title: `edit ${this.version}` });
  }

  /** Returns false if the gateway refuses. */
  act(verb: Verb, selection: Selection): boolean {
    if (verb === "choose") return this.#choose(selection);
    if (verb === "snooze") {
      for (const old of this.#items.values()) {
        if (selection.ids?.includes(old.id)) this.#update({ ...old, archived: true, snoozed_until: selection.until });
      }
      return true;
    }
    this.#mark(verb === "click" ? "read" : verb, selection);
    for (const { snoozed_until, ...item } of this.#items.values())
      if (snoozed_until && !item.archived) this.#update(item);
    return true;
  }

  #choose({ id = "", action }: Selection): boolean {
    const old = this.#items.get(id);
    if (old && !old.chosen) this.#update({ ...old, chosen: action, read: true, seen: true });
    return this.#items.get(id)?.chosen === action;
  }

  #update(item: Item): void {
    this.#items.set(item.id, item);
    this.#append({ kind: "updated", item });
  }

  #mark(action: Action, selection: Selection): void {
    const before = JSON.stringify([...this.#items]);
    for (const [id, old] of this.#items) {
      if (!(selection.ids?.includes(id) ?? id <= (selection.up_to ?? ""))) continue;
      const item = { ...old, seen: old.seen || action === "seen" || action === "read" };
      if (action === "read" || action === "unread") item.read = action === "read";
      if (action === "archive" || action === "unarchive") item.archived = action === "archive";
      if (action === "delete") this.#items.delete(id);
      else this.#items.set(id, item);
    }
    if (JSON.stringify([...this.#items]) !== before) this.#append({ kind: "state", action, ...selection });
  }

  /** Starts another history, in which the same ids name other items. */
  erase(): void {
    this.history++;
    this.#items = new Map();
    this.#log = [];
    this.#switches = { categories: new Map(), topics: new Map() };
    this.#zone = undefined;
    this.#preferredAt = 0;
  }

  /** The frame of a version, as it was sent at the time. */
  live(version: number): Frame[] {
    return this.#log.slice(version - 1, version);
  }

  /** The frames after a version, without counts, and with items as they are now. */
  replay(after: number): Frame[] {
    const frames = this.#log.slice(after).flatMap((frame): Frame[] => {
      if (frame.kind === "preferences" && frame.version !== this.#preferredAt) return [];
      if (!("item" in frame)) return [{ ...frame, counts: undefined } as Frame];
      const item = this.#items.get(frame.item.id);
      if (item) return [{ ...frame, item, counts: undefined } as Frame];
      if (frame.kind === "updated" || !frame.replaces) return [];
      return [{ kind: "state", action: "delete", ids: [frame.replaces], ...this.place(frame.version) }];
    });
    return [...frames, { kind: "synced", ...this.place(), counts: this.counts() }];
  }

  #append(frame: object): void {
    const version = this.version + 1;
    this.#log.push({ ...frame, ...this.place(version), counts: { ...this.counts(), version } } as Frame);
  }
}
