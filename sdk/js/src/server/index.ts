export { BelfryError } from "../error.js";
export type { Item, ItemAction, Preferences, PreferencesPatch } from "../types.js";
export type { PublisherOptions } from "./caller.js";
export type { InboxQuery, UserInbox } from "./inbox.js";
export {
  type EventEdit,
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
export { signToken, type TokenOptions } from "./token.js";
