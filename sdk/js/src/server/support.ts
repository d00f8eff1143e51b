import type { Query } from "../http.js";
import type { components } from "../schema.js";
import { timeOf } from "./checks.js";

type Schemas = components["schemas"];

export type HistoryItem = Schemas["HistoryItem"];
export type StoredEvent = Schemas["StoredEvent"];
export type ExportRecord = Schemas["ExportRecord"];
export type Stats = Schemas["Stats"];
export type KeyInfo = Schemas["KeyInfo"];
/** The body of a webhook. Its `type` tells which. */
export type Webhook = Schemas["EscalatedWebhook"] | Schemas["DigestWebhook"] | Schemas["StateWebhook"];

export interface PageQuery {
  limit?: number;
  /** The `next` of the page before. */
  page?: string;
}

/** `since` is included, and `until` is not. */
interface SpanQuery extends PageQuery {
  type?: string;
  since?: Date | string;
  until?: Date | string;
}

export interface HistoryQuery extends SpanQuery {
  event_id?: string;
}

export interface EventQuery extends SpanQuery {
  id?: string;
  status?: Exclude<Schemas["EventStatus"], "sent">;
}

const textOf = (field: string, time?: Date | string) =>
  time instanceof Date ? timeOf(field, time).toISOString() : time;

export function spanOf(query: HistoryQuery | EventQuery = {}): Query {
  return { ...query, since: textOf("since", query.since), until: textOf("until", query.until) };
}
