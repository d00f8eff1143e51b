export { BelfryError } from "../error.js";
export type { Item, ItemAction, Preferences, PreferencesPatch } from "../types.js";
export type { PublisherOptions } from "./caller.js";
export type { InboxQuery, NewProfile, NewPushSubscription, UserInbox } from "./inbox.js";
export {
  type EventEdit,
  type ImportedEvent,
  type ImportResult,
  type NewActor,
  type NewEvent,
  PublishError,
  Publisher,
  type PublishResult,
  type Scope,
  type Step,
  type SteppedEvent,
  type Topic,
} from "./publisher.js";
export type {
  EventQuery,
  ExportRecord,
  HistoryItem,
  HistoryQuery,
  KeyInfo,
  PageQuery,
  Stats,
  StoredEvent,
  Webhook,
} from "./support.js";
export { signToken, type TokenOptions } from "./token.js";
