import { createElement, type ReactNode, useState, useSyncExternalStore } from "react";
import type { RenderItem } from "../element/host.js";
import { slotOf } from "../element/own-row.js";
import type { Item } from "../types.js";

/** The items for which the element has a row now. */
function shownItems() {
  const items = new Map<string, Item>();
  let snapshot: Item[] | undefined;
  let listener: (() => void) | undefined;
  const changed = () => {
    snapshot = undefined;
    listener?.();
  };
  const track: RenderItem = (item, { signal }) => {
    items.set(item.id, item);
    signal.addEventListener("abort", () => {
      items.delete(item.id);
      changed();
    });
    changed();
    return undefined;
  };
  return {
    track,
    subscribe(onChange: () => void) {
      listener = onChange;
      return () => {
        listener = undefined;
      };
    },
    getSnapshot() {
      // The order stays, since moving a row would cost it the focus.
      snapshot ??= [...items.values()].sort((a, b) => (a.id < b.id ? 1 : -1));
      return snapshot;
    },
  };
}

/**
 * Renders the page's own rows as children of the element, each into its row's slot, so that context and state work.
 * `track` is the element's `renderItem`.
 */
export function useOwnRows(render?: (item: Item) => ReactNode): { rows: ReactNode[]; track?: RenderItem } {
  const [{ track, subscribe, getSnapshot }] = useState(shownItems);
  const rows = useSyncExternalStore(subscribe, getSnapshot, getSnapshot).map((item) => {
    const content = render?.(item);
    return content ? createElement("div", { key: item.id, slot: slotOf(item) }, content) : null;
  });
  return { rows, track: render && track };
}
