import type { Action, Filter, Frame, Item, ListQuery, Page, Selection } from "../../src/types.js";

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

  matching({ status, category }: Filter): Item[] {
    const shows = ({ read, archived }: Item) =>
      ({ current: !archived, unread: !archived && !read, read: !archived && read, archived, all: true })[
        status ?? "current"
      ];
    return [...this.#items.values()]
      .filter((item) => shows(item) && (!category || item.category === category))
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
    const replaces = key && [...this.#items.values()].find((item) => item.key === key)?.id;
    if (replaces) this.#items.delete(replaces);
    const id = idOf(this.version + 1);
    const content = {
      event_id: `${this.history}.${id}`,
      type: "test",
      schema_version: 1,
      created_at: "",
      category,
      key,
    };
    const item = { id, ...content, seen: false, read: false, archived: false };
    this.#items.set(id, item);
    this.#append({ kind: "notification", item, replaces });
  }

  edit(id: string): void {
    const old = this.#items.get(id);
    if (!old) return;
    const item = { ...old, title: `edit ${this.version}` };
    this.#items.set(id, item);
    this.#append({ kind: "updated", item });
  }

  act(action: Action, selection: Selection): void {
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
  }

  /** The frame of a version, as it was sent at the time. */
  live(version: number): Frame[] {
    return this.#log.slice(version - 1, version);
  }

  /** The frames after a version, without counts, and with items as they are now. */
  replay(after: number): Frame[] {
    const frames = this.#log.slice(after).flatMap((frame): Frame[] => {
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
