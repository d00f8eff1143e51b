import { parseExact } from "../json.js";
import { type Draft, readUsers, type TextName } from "./draft.js";

/** What keeps a draft from being sent. All else is for the gateway to judge. */
export class DraftError extends Error {
  constructor(
    readonly field: TextName,
    message: string,
  ) {
    super(message);
  }
}

const milliseconds: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** Turns `90s`, `1h30m` or `-2d` into a time. Other text is left for the gateway, which reads many forms. */
function timeOf(typed: string, now: number): string {
  const [, sign, span] = /^([+-]?)((?:\d+(?:\.\d+)?[smhd])+)$/.exec(typed.replaceAll(" ", "")) ?? [];
  if (!span) return typed.trim();
  let offset = 0;
  for (const [, count, unit = ""] of span.matchAll(/([\d.]+)(.)/g)) offset += Number(count) * (milliseconds[unit] ?? 0);
  // A date out of range has no JSON.
  return new Date(sign === "-" ? now - offset : now + offset).toJSON() ?? typed;
}

function filled(fields: Record<string, unknown>): object | undefined {
  const entries = Object.entries(fields).filter(([, value]) => value !== "" && value !== undefined);
  return entries.length ? Object.fromEntries(entries) : undefined;
}

function listOf(entries: unknown[]): unknown[] | undefined {
  const kept = entries.filter((entry) => entry !== undefined);
  return kept.length ? kept : undefined;
}

function read<Value>(draft: Draft, field: TextName, label: string, parse: (text: string) => Value): Value | undefined {
  try {
    return draft[field].trim() ? parse(draft[field]) : undefined;
  } catch (error) {
    throw new DraftError(field, `${label} is not JSON: ${(error as Error).message}`);
  }
}

function audienceOf(draft: Draft): object {
  if (draft.audience === "users") return { users: read(draft, "users", "Users", readUsers) ?? [] };
  const except = listOf(read(draft, "except", "Except", readUsers) ?? []);
  return draft.audience === "topic" ? { topic: draft.topic.trim(), except } : { everyone: true, except };
}

/** What only an inbox can do. The form hides it for a live event. */
function durableFields(draft: Draft, now: number): object {
  const steps = draft.steps.map(({ after, digest, ...step }) =>
    filled({ after: after.trim(), ...step, digest: digest && digest === "true" }),
  );
  return {
    key: draft.key,
    group_title: draft.groupTitle,
    deliver_at: timeOf(draft.deliverAt, now),
    escalate: listOf(steps) ?? (draft.withoutSteps ? [] : undefined),
  };
}

/** The body of `POST /v1/events`. It throws a `DraftError` if something that must be JSON is not. */
export function eventJson(draft: Draft, now: number): string {
  const version = draft.schemaVersion.trim();
  const event = filled({
    id: draft.id.trim(),
    type: draft.type.trim(),
    tenant: draft.tenant.trim(),
    ...audienceOf(draft),
    title: draft.title,
    body: draft.body,
    url: draft.url.trim(),
    category: draft.category.trim(),
    actor: filled({ id: draft.actorId, name: draft.actorName, avatar_url: draft.actorAvatar.trim() }),
    actions: listOf(draft.actions.map(filled)),
    ...(draft.delivery === "live" ? { delivery: "live" } : durableFields(draft, now)),
    expires_at: timeOf(draft.expiresAt, now),
    occurred_at: timeOf(draft.occurredAt, now),
    schema_version: /^[1-9]\d*$/.test(version) ? parseExact(version) : version,
    traceparent: draft.traceparent.trim(),
    tracestate: draft.tracestate.trim(),
  });
  const data = read(draft, "data", "Data", compact);
  const text = JSON.stringify(event);
  return data ? `${text.slice(0, -1)},"data":${data}}` : text;
}

/** Checks JSON and drops the space between its tokens. Parsing and printing it would reorder keys and change numbers. */
function compact(json: string): string {
  JSON.parse(json);
  return json.replace(/("[^"\\]*(?:\\.[^"\\]*)*")|\s+/g, "$1");
}

/** Throws a `DraftError` if the draft lacks what every event needs. */
export function requireComplete(draft: Draft): void {
  if (draft.audience === "users" && !read(draft, "users", "Users", readUsers)?.length) {
    throw new DraftError("users", "Enter a user.");
  }
  if (draft.audience === "topic" && !draft.topic.trim()) throw new DraftError("topic", "Enter a topic.");
  if (!draft.type.trim()) throw new DraftError("type", "Enter a type, such as order.shipped.");
}
