import type { Counts, Intent, Item, Verb } from "../types.js";
import type { Mirror } from "./mirror.js";
import { afterIntent, selects } from "./rules.js";

/** An action that is laid over the mirror until the stream has caught up with it. Dropping it is the rollback. */
export interface Pending extends Intent {
  /** The inbox's version in the reply, once that has come. */
  doneAt?: number;
}

export function overlay(mirror: Mirror, pending: Pending[]): Item[] {
  const items: Item[] = [];
  for (const [id, entry] of mirror) {
    let item: Item | undefined = entry.item;
    for (const intent of pending) {
      const { selection, doneAt = Infinity } = intent;
      if (item && entry.version < doneAt && selects(selection, id)) item = afterIntent(item, intent, doneAt < Infinity);
    }
    if (item) items.push(item);
  }
  return items;
}

const reversedBy: Partial<Record<Verb, Verb[]>> = {
  read: ["unread"],
  click: ["unread"],
  unread: ["read", "click", "choose"],
  archive: ["unarchive"],
  snooze: ["unarchive", "snooze"],
  unarchive: ["archive", "snooze"],
};

/** The unanswered actions, fit to be sent all at once: each lacks the ids for which a later one reverses it. */
export function unanswered(pending: Pending[]): Intent[] {
  return pending.flatMap(({ action, selection, doneAt }, index) => {
    const reversals = pending.slice(index + 1).filter((later) => reversedBy[action]?.includes(later.action));
    const ids = selection.ids?.filter((id) => !reversals.some((later) => selects(later.selection, id)));
    return doneAt !== undefined || ids?.length === 0 ? [] : { action, selection: { ...selection, ids } };
  });
}

const tally = (items: Item[], mark: "read" | "seen") => items.filter((item) => !item.archived && !item[mark]).length;

/**
 * The counts as they should be once the unanswered actions are done.
 * `knowsAbove` says whether the mirror has every unread item above an id.
 */
export function predictCounts(
  counts: Counts,
  mirror: Mirror,
  pending: Pending[],
  knowsAbove: (id: string) => boolean,
): Counts {
  const answered = pending.filter(({ doneAt }) => doneAt !== undefined);
  if (answered.length === pending.length) return { unread: counts.unread, unseen: counts.unseen };
  const before = overlay(mirror, answered);
  const after = overlay(mirror, pending);
  const predict = (total: number, mark: "read" | "seen") => {
    const clearsUnloaded = pending.some(
      ({ action, selection: { up_to }, doneAt }) =>
        doneAt === undefined && up_to && knowsAbove(up_to) && ["read", "archive", "delete", mark].includes(action),
    );
    return Math.max(0, tally(after, mark) + (clearsUnloaded ? 0 : total - tally(before, mark)));
  };
  return { unread: predict(counts.unread, "read"), unseen: predict(counts.unseen, "seen") };
}
