// An event while it is being typed. Every field is text, so that nothing is changed under the typist's hands.
import { parseExact } from "../json.js";

export const blankAction = { id: "", label: "", url: "", style: "", done: "" };
export const blankStep = { after: "", unless: "", via: "", digest: "" };

export const blankDraft = {
  type: "",
  tenant: "",
  audience: "users",
  users: "",
  topic: "",
  except: "",
  delivery: "durable",
  title: "",
  body: "",
  url: "",
  category: "",
  actorId: "",
  actorName: "",
  actorAvatar: "",
  actions: [] as (typeof blankAction)[],
  key: "",
  groupTitle: "",
  deliverAt: "",
  expiresAt: "",
  occurredAt: "",
  steps: [] as (typeof blankStep)[],
  /** What applies without a step: the category's steps, or "none". */
  withoutSteps: "",
  data: "",
  schemaVersion: "",
  id: "",
  traceparent: "",
  tracestate: "",
};

export type Draft = typeof blankDraft;

/** The names of the fields that are one piece of text. */
export type TextName = Exclude<keyof Draft, "actions" | "steps">;

const separator = /[,\n]/;

/** Reads user ids that are separated by commas or lines, or given as a JSON array. It throws if that is broken. */
export function readUsers(text: string): unknown[] {
  if (!/^\s*\[/.test(text)) return text.split(separator).flatMap((user) => user.trim() || []);
  return parseExact(text) as unknown[];
}

/** The text that `readUsers` reads as this one user, whatever is in the id. */
export const writeUser = (user: string): string =>
  separator.test(user) || /^[\s[]|\s$/.test(user) ? JSON.stringify([user]) : user;
