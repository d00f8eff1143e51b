import type { Frame, Item, Page } from "../types.js";
import { afterAction, selects } from "./rules.js";

export type Change = Extract<Frame, { kind: "notification" | "updated" | "state" }>;

export interface Entry {
  item: Item;
  /** The item includes every change up to this version. */
  version: number;
}

/**
 * The items that the gateway has told of, shared by all lists. An item stays until a frame deletes
 * it, even if no list shows it, and follows every frame that is newer than itself.
 */
export class Mirror extends Map<string, Entry> {
  apply(change: Change): void {
    const { version } = change;
    if (change.kind !== "state") {
      if (change.kind === "notification" && change.replaces) this.delete(change.replaces);
      this.#put(change.item, version);
      return;
    }
    for (const id of change.ids ?? [...this.keys()].filter((known) => selects(change, known))) {
      const entry = this.get(id);
      if (!entry || entry.version >= version) continue;
      const item = afterAction(entry.item, change.action);
      if (item) this.set(id, { item, version });
      else this.delete(id);
    }
  }

  /** Adds a page, and brings it up to date with the changes that overtook it. */
  merge(page: Page, overtaking: Change[]): void {
    for (const item of page.items) this.#put(item, page.version);
    for (const change of overtaking) this.apply(change);
  }

  #put(item: Item, version: number): void {
    if ((this.get(item.id)?.version ?? -1) < version) this.set(item.id, { item, version });
  }
}
