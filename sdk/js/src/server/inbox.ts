import { BelfryError } from "../error.js";
import { type Query, refusal } from "../http.js";
import type { components } from "../schema.js";
import type {
  Action,
  Item,
  ListQuery,
  Preferences,
  PreferencesPatch,
  Target,
  Verb,
  VersionedCounts,
} from "../types.js";
import type { Call, Caller } from "./caller.js";
import { timeOf } from "./checks.js";
import { type HistoryQuery, spanOf } from "./support.js";

type Schemas = components["schemas"];
type Ids = string | readonly string[];

export type InboxQuery = ListQuery & {
  /** Only the items with these ids. */
  id?: Ids;
  /** Creates no inbox. The page of one that does not exist has no `cursor`. */
  peek?: boolean;
};

/** A field that is `null`, as from a database, counts as absent. */
export interface NewProfile {
  email?: string | null;
  name?: string | null;
}

/** What a browser's `PushSubscription.toJSON()` gives, in whose type every field is optional. */
export interface NewPushSubscription {
  endpoint?: string;
  expirationTime?: number | null;
  keys?: Record<string, string>;
}

async function readAs(reply: Response, type: string): Promise<string> {
  if (!reply.headers.get("Content-Type")?.startsWith(type)) throw await refusal(reply);
  return reply.text();
}

async function readExport(reply: Response): Promise<string> {
  const lines = await readAs(reply, "application/x-ndjson");
  const last = lines.slice(lines.lastIndexOf("\n", lines.length - 2) + 1);
  if (last.endsWith("\n") && JSON.parse(last).kind === "end") return lines;
  throw new BelfryError("network", "the export was cut off");
}

/** One user's inbox, as the backend sees and changes it. Each change reaches the user's devices. */
export class UserInbox {
  readonly #caller: Caller;
  readonly #owner: Query;

  /** @internal Use `Publisher.inbox`. */
  constructor(caller: Caller, owner: Query) {
    this.#caller = caller;
    this.#owner = owner;
  }

  /** One page, newest first. Pass its `next` as `page` for the one after it. */
  list(query?: InboxQuery): Promise<Schemas["InboxPage"]> {
    return this.#call({ method: "GET", route: "inbox", query, field: "items" });
  }

  /** One page of the topics of which the user is a member. */
  topics(query?: { limit?: number; page?: string }): Promise<Schemas["TopicPage"]> {
    return this.#call({ method: "GET", route: "users/topics", query, field: "topics" });
  }

  async act(action: Action, target: Target): Promise<VersionedCounts> {
    const upTo = typeof target !== "string" && "upTo" in target;
    return (await this.#change(action, upTo ? { up_to: target.upTo } : { ids: [target].flat() })).counts;
  }

  /** Marks items read, and records that the user opened them, as from a link in an e-mail. */
  async click(ids: Ids): Promise<VersionedCounts> {
    return (await this.#change("click", { ids: [ids].flat() })).counts;
  }

  async snooze(ids: Ids, until: Date | string): Promise<VersionedCounts> {
    return (await this.#change("snooze", { ids: [ids].flat(), until: timeOf("until", until) })).counts;
  }

  /** Returns the item. If another action was picked first, it rejects as `already_chosen`. */
  async choose(id: string, action: string): Promise<Item> {
    return (await this.#change<Schemas["ChoiceResult"]>("choose", { id, action })).item;
  }

  getPreferences(): Promise<Preferences> {
    return this.#call({ method: "GET", route: "inbox/preferences", field: "channels" });
  }

  /** Applies a JSON Merge Patch, and returns the whole. */
  updatePreferences(patch: PreferencesPatch): Promise<Preferences> {
    return this.#call({ method: "PATCH", route: "inbox/preferences", body: JSON.stringify(patch), field: "channels" });
  }

  /** One page of what became of the user's items, newest first. It may be short and still have `next`. */
  history(query?: HistoryQuery): Promise<Schemas["HistoryPage"]> {
    return this.#call({ method: "GET", route: "users/history", query: spanOf(query), field: "items" });
  }

  /** All that is held about the user, as JSON Lines that each parse to an `ExportRecord`. */
  export(): Promise<string> {
    return this.#call({ method: "GET", route: "users/export", read: readExport });
  }

  /** The user's e-mail address and name, or `{}`. */
  getProfile(): Promise<Schemas["Profile"]> {
    const read = async (reply: Response) => JSON.parse(await readAs(reply, "application/json"));
    return this.#call({ method: "GET", route: "users/profile", read });
  }

  /** Replaces the address and the name. `{}` removes them. */
  async setProfile(profile: NewProfile): Promise<void> {
    await this.#call({ method: "PUT", route: "users/profile", body: JSON.stringify(profile) });
  }

  async addPushSubscription(subscription: NewPushSubscription): Promise<void> {
    await this.#call({ method: "POST", route: "push/subscriptions", body: JSON.stringify(subscription) });
  }

  async removePushSubscription(endpoint: string): Promise<void> {
    await this.#call({ method: "DELETE", route: "push/subscriptions", body: JSON.stringify({ endpoint }) });
  }

  #change<Reply = Schemas["ActionResult"]>(verb: Verb, body: object): Promise<Reply> {
    return this.#call({ method: "POST", route: `inbox/${verb}`, body: JSON.stringify(body), field: "counts" });
  }

  #call<Reply>(call: Call): Promise<Reply> {
    return this.#caller.call({ ...call, query: { ...call.query, ...this.#owner } });
  }
}
