const locale = "en-GB";

export const number = (value: number) => value.toLocaleString(locale);

export const plural = (count: number, noun: string) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Stats stop counting events and dead letters at 10,000, and messages at 100,000. */
export const capped = (count: number) => number(count) + (count === 10_000 || count === 100_000 ? "+" : "");

/** Makes a label of a name such as `dead_letter`. */
export const label = (name: string) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

export function duration(seconds: number): string {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172_800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86_400)} days`;
}

export const timeZone = Intl.DateTimeFormat().resolvedOptions().timeZone;

const formats = {
  minute: new Intl.DateTimeFormat(locale, { timeStyle: "short" }),
  second: new Intl.DateTimeFormat(locale, { timeStyle: "medium" }),
  whole: new Intl.DateTimeFormat(locale, { dateStyle: "medium", timeStyle: "medium" }),
};

export const minuteOf = (at: number) => formats.minute.format(at);

/** A local time, without its date if that is the date of `beside`. */
export function timeOf(at: string, beside?: string): string {
  const time = new Date(at);
  const sameDay = beside && new Date(beside).toDateString() === time.toDateString();
  return formats[sameDay ? "second" : "whole"].format(time);
}

/** An instant as a `datetime-local` control holds it, or nothing if `at` is no time. */
export function toLocalInput(at = ""): string {
  const time = new Date(at);
  if (Number.isNaN(time.getTime())) return "";
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

export const fromLocalInput = (text: string) => new Date(text).toJSON() ?? "";

export const channelNames: Record<string, string> = {
  inbox: "Inbox",
  webhook: "Webhook",
  push: "Push",
  email: "E-mail",
};
