import type { Item, Preferences, PreferencesPatch } from "../types.js";
import type { Host } from "./host.js";
import type { MenuEntry } from "./menu.js";
import type { Texts } from "./strings.js";
import { snoozeTimes } from "./time.js";

export const categoryLabel = (name: string, strings: Texts, preferences?: Preferences) =>
  strings.category(name) ?? preferences?.available[name]?.label ?? name;

/** Whether a category's channel is on, if no topic turns it off. */
export const isOn = ({ categories, available }: Preferences, name: string, channel: "inbox" | "push" | "email") =>
  available[name]?.required || (categories[name]?.[channel] ?? categories["*"]?.[channel] ?? true);

/** In preferences a name has at most 128 bytes, and `*` stands for every category. An event's may be any text. */
const canMute = (category: string) => /^(?!\*$)\P{Cc}+$/u.test(category) && new Blob([category]).size <= 128;

function snoozeEntries(host: Host, item: Item): MenuEntry[] {
  const { client, strings } = host;
  const { id, archived, snoozed_until: before } = item;
  const undo = async () => {
    if (archived && before) return client?.snooze(id, before);
    await Promise.all([client?.act("unarchive", id), archived && client?.act("archive", id)]);
  };
  return snoozeTimes.map(([name, timeFrom]) => ({
    picture: "clock",
    label: strings[name],
    hint: host.formatDue(timeFrom(new Date())),
    run() {
      const until = timeFrom(new Date());
      host.release(item);
      host.change(client?.snooze(id, until), strings.itemSnoozed(host.formatDue(until)), undo);
    },
  }));
}

function muteEntries(host: Host, { category = "", topic }: Item): MenuEntry[] {
  const { client, strings, preferences } = host;
  if (!preferences || preferences.available[category]?.required) return [];
  const entry = (kind: "categories" | "topics", name: string, label: string, on: boolean): MenuEntry => {
    const send = (inbox: boolean | null) =>
      client?.updatePreferences({ [kind]: { [name]: { inbox } } } as PreferencesPatch);
    const before = preferences[kind][name]?.inbox ?? null;
    // A category may have to override `*`, while a topic is on by being absent.
    const after = on ? false : kind === "categories" || null;
    return {
      picture: "mute",
      label: strings[on ? "mute" : "unmute"](label),
      run: () => host.change(send(after), strings[on ? "nowMuted" : "nowUnmuted"](label), () => send(before)),
    };
  };
  const entries = [];
  if (topic)
    entries.push(entry("topics", topic, strings.topic(topic) ?? topic, preferences.topics[topic]?.inbox !== false));
  if (canMute(category)) {
    const label = categoryLabel(category, strings, preferences);
    entries.push(entry("categories", category, label, isOn(preferences, category, "inbox")));
  }
  return entries;
}

/** An item's menu: when to see it again, and which of its kind not to hear of. */
export const quietEntries = (host: Host, item: Item) => [...snoozeEntries(host, item), ...muteEntries(host, item)];
