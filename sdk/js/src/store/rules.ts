import type { Action, Filter, Frame, Intent, Item, Selection } from "../types.js";

const marks: Record<Action, Partial<Item> | null> = {
  seen: { seen: true },
  read: { seen: true, read: true },
  unread: { read: false },
  archive: { archived: true },
  unarchive: { archived: false },
  delete: null,
};

export const isKnownAction = (action: string) => Object.hasOwn(marks, action);

/** The item after an action, or nothing if that deletes it. */
export function afterAction(item: Item, action: Action): Item | undefined {
  const changed = marks[action];
  return changed ? { ...item, ...changed } : undefined;
}

/** The item as the user's own request will leave it. A choice shows only once `confirmed`, since another may win. */
export function afterIntent(item: Item, { action, selection }: Intent, confirmed: boolean): Item | undefined {
  if (action === "snooze") return { ...item, ...marks.archive, snoozed_until: selection.until };
  if (action === "choose" && confirmed) return { ...item, ...marks.read, chosen: selection.action };
  return afterAction(item, action === "choose" || action === "click" ? "read" : action);
}

export function selects({ id: only, ids, up_to = "" }: Selection, id: string): boolean {
  return ids ? ids.includes(id) : id === only || id <= up_to;
}

/** An item that is held outside the store, after a frame; or nothing if that ends it. */
export function afterFrame(item: Item, frame: Frame): Item | undefined {
  if (frame.kind === "reset" || (frame.kind === "notification" && frame.replaces === item.id)) return undefined;
  if (frame.kind === "updated" && frame.item.id === item.id) return frame.item;
  const acts = frame.kind === "state" && isKnownAction(frame.action) && selects(frame, item.id);
  return acts ? afterAction(item, frame.action) : item;
}

export function matches({ status, category, type }: Filter, item: Item): boolean {
  if (category && ![category].flat().includes(item.category ?? "")) return false;
  if (type && type !== item.type) return false;
  if (status === "all") return true;
  if (status === "archived") return item.archived;
  if (status === "snoozed") return item.archived && !!item.snoozed_until;
  return !item.archived && (!status || item.read === (status === "read"));
}

/** Whether an action can bring an item into a list that did not show it. A snooze comes with its item. */
export function admits({ status }: Filter, action: Action): boolean {
  return status === "archived"
    ? action === "archive"
    : status !== "all" && status !== "snoozed" && (action === "unarchive" || action === status);
}
