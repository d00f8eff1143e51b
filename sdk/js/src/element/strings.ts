export const defaultStrings = {
  title: "Notifications",
  bell: (unread: number): string => (unread ? `Notifications, ${unread} unread` : "Notifications"),
  all: "All",
  unread: "Unread",
  archived: "Archived",
  markAllRead: "Mark all as read",
  markRead: "Mark as read",
  markUnread: "Mark as unread",
  archive: "Archive",
  unarchive: "Move to inbox",
  delete: "Delete",
  close: "Close",
  dismiss: "Dismiss",
  loading: "Loading…",
  emptyAll: "No notifications yet",
  emptyUnread: "You’re all caught up",
  emptyArchived: "Nothing is archived",
  loadFailed: "Notifications couldn’t be loaded",
  actionFailed: "That change couldn’t be saved.",
  offline: "You’re offline. New notifications will follow.",
  disconnected: "Disconnected.",
  retry: "Try again",
};

export type Strings = typeof defaultStrings;

const units = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
] as const;

/** Formats times in a language: how long ago within a week, else the date. */
export function timeFormat(language: string | undefined): (time: string) => string {
  let relative: Intl.RelativeTimeFormat;
  try {
    relative = new Intl.RelativeTimeFormat(language, { numeric: "auto" });
  } catch {
    return timeFormat(undefined);
  }
  const date = new Intl.DateTimeFormat(language, { dateStyle: "medium" });
  return (time) => {
    const age = (Date.now() - Date.parse(time)) / 1000;
    if (age >= 7 * 86_400) return date.format(new Date(time));
    const [unit, seconds] = units.find(([, length]) => age >= length) ?? ["second", Infinity];
    return relative.format(-Math.floor(age / seconds) || 0, unit);
  };
}
