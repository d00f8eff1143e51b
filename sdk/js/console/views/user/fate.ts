// Puts an item's history into words.
import type { Schemas } from "../../api.js";
import { channelNames, label, timeOf } from "../../format.js";
import type { Tone } from "../../ui/parts.js";

type Item = Schemas["HistoryItem"];

export interface Fate {
  name: string;
  tone: Tone;
  meaning: string;
}

const removals: Record<Schemas["RemovedReason"], Fate> = {
  deleted: { name: "Deleted", tone: "bad", meaning: "It was deleted from this inbox, by the user or by your backend." },
  expired: { name: "Expired", tone: "warn", meaning: "Its expiry time passed, which took it out of the inbox." },
  replaced: {
    name: "Replaced",
    tone: "accent",
    meaning: "A later event with the same key took its place.",
  },
  retracted: { name: "Retracted", tone: "bad", meaning: "Its sender took the event back, from every inbox." },
};

const muted: Fate = {
  name: "Muted",
  tone: "warn",
  meaning: "The user had turned off its category or topic, so it was archived as it came, with no badge or alert.",
};

function removal({ removed_reason, read, snoozed_until }: Item): Fate {
  if (removed_reason === "replaced" && snoozed_until)
    return {
      name: "Replaced while snoozed",
      tone: "accent",
      meaning: "It came back as a new item, or a later event with the same key took its place.",
    };
  const fate = (removed_reason && removals[removed_reason]) ?? {
    name: "Removed",
    tone: "plain",
    meaning: "It has left the inbox, and the reason was not recorded.",
  };
  return { ...fate, name: `${fate.name} ${read ? "after reading" : "unread"}` };
}

function presence({ archived, read, seen, delivered, snoozed_until }: Item): Fate {
  if (snoozed_until)
    return { name: "Snoozed", tone: "accent", meaning: `It is hidden until ${timeOf(snoozed_until)}.` };
  if (archived) {
    const name = read ? "Archived" : "Archived unread";
    return { name, tone: "plain", meaning: "It was archived, so the main list leaves it out." };
  }
  if (read) return { name: "Read", tone: "good", meaning: "It is in the inbox, and has been read." };
  if (seen) return { name: "Seen", tone: "plain", meaning: "The user opened the inbox with it there. It is unread." };
  if (delivered) return { name: "Delivered", tone: "plain", meaning: "A device has it, but the user has not looked." };
  return { name: "Not delivered yet", tone: "plain", meaning: "It waits in the inbox. No device has confirmed it." };
}

/** What became of an item, the last word first. A muted item may have been removed since, and so has two. */
export function fatesOf(item: Item): [Fate, ...Fate[]] {
  if (!item.removed && item.muted && item.archived) return [muted];
  return [item.removed ? removal(item) : presence(item), ...(item.muted ? [muted] : [])];
}

export interface Moment {
  name: string;
  tone: Tone;
  at?: string;
}

const sent: Record<string, string> = { push: "Pushed", email: "Mailed", webhook: "Webhook called" };

const setbacks: Record<string, [string, Tone]> = {
  failed: ["failed", "bad"],
  dead_letter: ["given up", "bad"],
  postponed: ["put off: the destination is failing", "warn"],
  held: ["held for quiet hours", "warn"],
  skipped_no_subscription: ["skipped: no subscribed browser", "warn"],
  skipped_no_address: ["skipped: no address", "warn"],
  skipped_preference: ["skipped: turned off by the user", "warn"],
};

function attempt({ via, at, outcome }: Schemas["ReachAttempt"]): Moment {
  if (outcome === "sent") return { name: sent[via] ?? `Sent by ${via}`, tone: "good", at };
  const [words, tone] = setbacks[outcome] ?? [label(outcome).toLowerCase(), "warn"];
  return { name: `${channelNames[via] ?? via} ${words}`, tone, at };
}

/** An item's life in order. What has no recorded time, such as its delivery, stands as late as it can have been. */
export function timelineOf(item: Item): Moment[] {
  const { stored_at, seen_at, read_at, clicked_at, removed_at, removed_reason } = item;
  const removed = removed_reason && removals[removed_reason];
  const receipts: (Moment | false)[] = [
    item.delivered && { name: "Delivered", tone: "good" },
    item.seen && { name: "Seen", tone: "good", at: seen_at },
    item.read && { name: "Read", tone: "good", at: read_at },
    Boolean(clicked_at) && { name: "Clicked", tone: "good", at: clicked_at },
  ];
  const reached = receipts.filter((moment) => moment !== false);
  const time = (moment: Moment) => {
    const at = moment.at ?? reached.slice(reached.indexOf(moment)).find((later) => later.at)?.at;
    return at ? Date.parse(at) : Number.MAX_SAFE_INTEGER;
  };
  const between = [...item.reach.map(attempt), ...reached].sort((a, b) => time(a) - time(b));
  if (item.muted) between.unshift({ name: "Muted", tone: "warn" });
  const end: Moment[] = item.removed
    ? [{ name: removed?.name ?? "Removed", tone: removed?.tone ?? "plain", at: removed_at }]
    : [];
  return [{ name: item.imported ? "Imported" : "Stored", tone: "good", at: stored_at }, ...between, ...end];
}
