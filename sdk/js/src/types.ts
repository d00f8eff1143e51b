import type { BelfryError } from "./error.js";
import type { components, operations } from "./schema.js";

type Schemas = components["schemas"];

export type Item = Schemas["Item"];
export type Actor = Schemas["Actor"];
/** A button on an item. */
export type ItemAction = Schemas["ItemAction"];
export type Action = Schemas["Action"];
export type Frame = Schemas["Frame"];
export type LiveEvent = Schemas["LiveEvent"];
export type Counts = Schemas["CategoryCounts"];
export type VersionedCounts = Schemas["Counts"];
/** Only a peek, which the client never makes, can lack a cursor. */
export type Page = Schemas["InboxPage"] & { cursor: string };
export type Preferences = Schemas["PreferencesResult"];
export type PreferencesPatch = Schemas["PreferencesPatch"];
export type PollResult = Schemas["PollResult"];
export type ErrorEnvelope = Schemas["ErrorEnvelope"];
export type ClientMessage = Schemas["ClientMessage"];
/** The last part of a route that changes items. */
export type Verb = Action | "click" | "choose" | "snooze";
/** The body of such a call: the items, and for a choice or a snooze what is to become of them. */
export type Selection = Schemas["Selection"] & Partial<Schemas["Choice"] & Schemas["Snooze"]>;
export type ListQuery = Pick<
  NonNullable<operations["ListInbox"]["parameters"]["query"]>,
  "status" | "type" | "limit" | "page"
> & { category?: string | readonly string[] };

/** Which items a list shows. Without a status, it shows all but the archived ones. Of several categories, any counts. */
export type Filter = Pick<ListQuery, "status" | "category" | "type">;

/** One item id, several, or every item at or below an id. */
export type Target = string | readonly string[] | { upTo: string };

export interface ActOptions {
  /** Holds the action back, as for an Undo button: `true` sends it, and `false` takes it back. */
  when?: Promise<boolean>;
}

/** An action with the items that it is for. */
export interface Intent {
  action: Verb;
  selection: Selection;
}

export type Transport = "websocket" | "sse" | "poll";

export interface Connection {
  /** `offline` keeps trying, unless paused; `closed` waits for `connect()`. */
  readonly status: "connecting" | "online" | "offline" | "closed";
  readonly transport?: Transport;
  /** Why it is not online, if a failure is the cause. */
  readonly error?: BelfryError;
  /** The token has expired and a new one was refused, so the items were dropped. It lasts until the client is online. */
  readonly signedOut?: boolean;
}

/** Never changed in place: a change makes a new snapshot. */
export interface Snapshot {
  /** Newest first, with the actions that are still under way applied. */
  readonly items: readonly Item[];
  /** Of the whole inbox, whatever the filter. */
  readonly counts: Counts;
  readonly connection: Connection;
  /** The first page has neither arrived nor failed. */
  readonly loading: boolean;
  readonly hasMore: boolean;
  /** Why the last page could not be loaded. */
  readonly error?: BelfryError;
}

/** A live, filtered list. Its functions are bound, as `useSyncExternalStore` needs. */
export interface InboxList {
  /** The first subscriber starts the loading. Returns the function that unsubscribes. */
  subscribe(listener: () => void): () => void;
  getSnapshot(): Snapshot;
  /** Loads the next page. It never rejects: a failure shows in the snapshot. */
  loadMore(): Promise<void>;
}

/** Never changed in place. With neither field, the value is still on its way. */
export interface WatchedSnapshot<Value> {
  readonly value?: Value;
  /** Why it could not be loaded. The client tries again. */
  readonly error?: BelfryError;
}

/** A value of the gateway's, kept current. Its functions are bound, as `useSyncExternalStore` needs. */
export interface Watched<Value> {
  /** The first subscriber starts the loading. Returns the function that unsubscribes. */
  subscribe(listener: () => void): () => void;
  getSnapshot(): WatchedSnapshot<Value>;
}

export interface Options {
  /** The gateway's address, with any path prefix. In a browser it may be relative. */
  url: string | URL;
  /** Returns the user's JWT, and is called again before that expires. Without it, the app's cookie is used. */
  getToken?: () => string | Promise<string>;
  /** The app's name, if the gateway has several and the token names none. */
  app?: string;
  /** The transports to try, in order. By default WebSocket, SSE, then long poll. */
  transports?: readonly Transport[];
  /** Whether tabs of one identity share a connection. By default they do. */
  shareTabs?: boolean;
  /** Items in a page: 1 to 200, by default 30. */
  pageSize?: number;
  /** Milliseconds to wait for a token, a reply or a stream's first frame. By default 10,000. */
  timeout?: number;
  fetch?: typeof fetch;
  /** Given to `JSON.parse` for each page and frame, as to keep the digits of a long number. */
  reviver?: Parameters<typeof JSON.parse>[1];
}

export interface PushOptions {
  /** The address, on your own origin, of the service worker that includes Belfry's. By default `/belfry-worker.js`. */
  worker?: string;
}

/** Whether this browser gets the user's push messages. Only the user can end `denied`, in the browser's settings. */
export type PushState = "on" | "off" | "denied" | "unsupported";

export interface Events {
  /** A new item, unless it is muted. `replayed` says that it was stored while this client was away. */
  notification: (item: Item, details: { replayed: boolean }) => void;
  live: (event: LiveEvent) => void;
  /** Every frame, as the gateway sent it. */
  frame: (frame: Frame) => void;
}
