import type { Item } from "../types.js";

const minute = 60_000;
const hour = 60 * minute;

/** An item's time: as the `datetime` attribute, as a short text, and in full. */
export type TimeFormat = (item: Item) => { datetime: string; text: string; full: string };

/** Takes a locale as servers print it too, such as `de_DE.UTF-8`. Without a good one, the browser's is used. */
function localesOf(language = ""): string[] {
  try {
    return Intl.getCanonicalLocales(
      language
        .trim()
        .replace(/[.@].*/, "")
        .replaceAll("_", "-"),
    );
  } catch {
    return [];
  }
}

/** The number of the calendar day on this device, which a change to summer time does not disturb. */
const dayOf = (time: Date) => Date.UTC(time.getFullYear(), time.getMonth(), time.getDate()) / (24 * hour);

/** Says how far off a time is: in minutes within an hour, in hours today, in calendar days within a week. */
export function timeFormat(language?: string): TimeFormat {
  const locales = localesOf(language);
  const relative = new Intl.RelativeTimeFormat(locales, { numeric: "auto" });
  const date = new Intl.DateTimeFormat(locales, { dateStyle: "medium" });
  const full = new Intl.DateTimeFormat(locales, { dateStyle: "full", timeStyle: "short" });

  function describe(time: Date, now: Date): string {
    const ahead = +time - +now;
    const days = dayOf(time) - dayOf(now);
    if (Math.abs(ahead) < minute) return relative.format(0, "second");
    if (Math.abs(ahead) < hour) return relative.format(Math.trunc(ahead / minute), "minute");
    if (!days) return relative.format(Math.trunc(ahead / hour), "hour");
    return Math.abs(days) < 7 ? relative.format(days, "day") : date.format(time);
  }

  return ({ created_at, occurred_at: datetime = created_at }) => {
    const [time, now] = [new Date(datetime), new Date()];
    // No item is stored in the future: this device's clock is slow.
    const text = describe(datetime === created_at && time > now ? now : time, now);
    return { datetime, text, full: full.format(time) };
  };
}

/** Says when a snooze ends: by the clock, with the weekday within a week, and with the date after that. */
export function dueFormat(language?: string): (time: Date) => string {
  const locales = localesOf(language);
  return (time) => {
    const days = dayOf(time) - dayOf(new Date());
    const day = days > 6 ? ({ month: "short", day: "numeric" } as const) : days > 0 && ({ weekday: "short" } as const);
    return time.toLocaleString(locales, { ...day, hour: "numeric", minute: "2-digit" });
  };
}

const morningAfter = (now: Date, days: number) => new Date(now.getFullYear(), now.getMonth(), now.getDate() + days, 9);

/** The menu's snoozes, by their texts. Next week begins on the first Monday after tomorrow. */
export const snoozeTimes = [
  ["snoozeHour", (now: Date) => new Date(+now + hour)],
  ["snoozeTomorrow", (now: Date) => morningAfter(now, 1)],
  ["snoozeNextWeek", (now: Date) => morningAfter(now, 8 - now.getDay())],
] as const;
