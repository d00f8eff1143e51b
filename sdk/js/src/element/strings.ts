import type { pushTexts } from "./push-switch.js";

const core = {
  title: "Notifications",
  /** The bell's name for screen readers. In a plain string, `{count}` stands for the number of unread items. */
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

/** A new text goes here: `Strings` does not require these, so a complete translation keeps compiling. */
const optional = {
  undo: "Undo",
  itemArchived: "Notification archived",
  itemDeleted: "Notification deleted",
  signedOut: "Sign in to see your notifications",

  grouped: (count: number): string => `${count} updates`,
  /** The outcome of a choice whose button has since been taken off the item. */
  answered: "Answered",
  alreadyChosen: "Already answered on another device.",

  more: "Snooze or mute",
  snoozeHour: "Snooze for an hour",
  snoozeTomorrow: "Until tomorrow",
  snoozeNextWeek: "Until next week",
  snoozed: "Snoozed",
  emptySnoozed: "Nothing is snoozed",
  itemSnoozed: (time: string): string => `Snoozed until ${time}`,
  returns: (time: string): string => `Until ${time}`,
  mute: (name: string): string => `Mute “${name}”`,
  unmute: (name: string): string => `Unmute “${name}”`,
  nowMuted: (name: string): string => `Muted “${name}”`,
  nowUnmuted: (name: string): string => `Unmuted “${name}”`,
  muted: "Muted",

  preferences: "Preferences",
  preferencesHint: "What you turn off for the inbox goes quietly to the archive.",
  preferencesFailed: "Preferences couldn’t be loaded",
  back: "Back",
  inbox: "Inbox",
  push: "Push",
  email: "Email",
  required: "Always on",
  allCategories: "All notifications",
  otherCategories: "Everything else",
  mutedTopics: "Muted topics",
  unmuteTopic: "Unmute",
  quietHours: "Quiet hours",
  quietHoursHint: "Push and email wait until they end.",
  from: "From",
  to: "To",
  timeZone: "Time zone",
  /** What to call a category. Without an answer it is the app's label, or the name. */
  category: (_name: string): string | undefined => undefined,
  /** What to call a topic, such as "Launch plan" for `project/7`. Without an answer it is the name. */
  topic: (_name: string): string | undefined => undefined,
};

export type Strings = typeof core & Partial<typeof optional & typeof pushTexts>;

/** The texts as the parts of the element use them. The push switch, which is loaded on demand, has its own. */
export type Texts = typeof core & typeof optional;

/**
 * Replacements for any of the texts. As in a JSON file, each may be a plain string, with `{count}`, `{name}` or
 * `{time}` for a function's argument; and `category` and `topic` may be objects of labels by name.
 */
export type StringOverrides = {
  [Name in keyof Strings]?:
    | Strings[Name]
    | string
    | null
    | (Name extends "category" | "topic" ? Record<string, string> : never);
};

export function textsWith(overrides?: StringOverrides): Texts {
  const texts: Record<string, unknown> = { ...core, ...optional };
  for (const [name, standard] of Object.entries(texts)) {
    const text = overrides?.[name as keyof Texts] ?? standard;
    const say = (value: string | number = 0) => {
      if (typeof text === "function") return text(value);
      if (text && typeof text === "object") return Object.hasOwn(text, value) ? Reflect.get(text, value) : undefined;
      return `${text}`.replace(/{(count|name|time)}/g, () => `${value}`);
    };
    texts[name] = typeof standard === "function" ? say : say();
  }
  return texts as Texts;
}
