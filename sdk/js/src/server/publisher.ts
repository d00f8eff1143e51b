import { randomUUID } from "node:crypto";
import { asBelfryError, BelfryError } from "../error.js";
import { readJson } from "../http.js";
import type { components } from "../schema.js";
import { Caller, type PublisherOptions } from "./caller.js";
import { type Name, nameOf, namesOf, timeOf } from "./checks.js";
import { UserInbox } from "./inbox.js";
import { type EventQuery, type KeyInfo, type PageQuery, type Stats, spanOf } from "./support.js";

type Schemas = components["schemas"];
type Time = "deliver_at" | "expires_at" | "occurred_at";

/** Its `id` may be an integer, and a field that is `null`, as from a database, is left out. */
export interface NewActor {
  id?: Name | null;
  name?: string | null;
  avatar_url?: string | null;
}

/** An event as the API takes it. A time may be a `Date`, and a user or a tenant an integer. */
export type NewEvent = Omit<
  Schemas["Event"],
  Time | "users" | "except" | "tenant" | "actor" | "actions" | "escalate"
> & {
  [Field in Time]?: string | Date;
} & {
  users?: readonly Name[];
  except?: readonly Name[];
  tenant?: Name;
  actor?: NewActor;
  actions?: readonly Schemas["ItemAction"][];
  escalate?: Schemas["Escalation"];
};

export type Step = Schemas["Step"];

/** An event whose `escalate` may be a list of up to 4 steps. */
export type SteppedEvent = Omit<NewEvent, "escalate"> & { escalate?: Schemas["Escalation"] | readonly Step[] };

/** A past notification, with the time at which it was made and what its users have done with it. */
export type ImportedEvent = Pick<NewEvent, keyof Schemas["ImportedEvent"] & keyof NewEvent> &
  Pick<Schemas["ImportedEvent"], "seen" | "read" | "archived"> & { users: readonly Name[]; created_at?: string | Date };

/** Either `error` alone, or what a publish gives. */
export type ImportResult = Omit<Schemas["BatchResult"], "error"> & { error?: BelfryError };

/** An absent field stays as it is, and an empty string, object or array removes it. */
export type EventEdit = Pick<NewEvent, keyof Schemas["EventEdit"]>;

export type PublishResult = Schemas["PublishResult"];

export interface Scope {
  /** By default the tenant `default`. `null` and `""` throw, so that a failed look-up touches no other tenant. */
  tenant?: Name;
}

/** Each call takes up to 10,000 users, and is safe to repeat. */
export interface Topic {
  add(users: readonly Name[]): Promise<void>;
  remove(users: readonly Name[]): Promise<void>;
}

/** A publish that failed. If it may have been stored all the same, publishing again with this `id` stores it once. */
export class PublishError extends BelfryError {
  constructor(
    readonly id: string,
    cause: BelfryError,
  ) {
    const { reason, message, status, code, retryAfter } = cause;
    super(reason, message, { status, code, retryAfter });
    this.cause = cause.cause;
  }
}

/** Whether the gateway certainly did nothing. */
function hadNoEffect({ status, reason, cause }: BelfryError): boolean {
  const { code } = Object(Object(cause).cause);
  return status === 429 || reason === "shutting_down" || code === "ECONNREFUSED";
}

const tenantOf = ({ tenant }: Scope = {}) => (tenant === undefined ? undefined : nameOf("tenant", tenant));

/** Anything but an object is left for the gateway to refuse. */
function actorOf(actor: NewActor | undefined) {
  if (!actor || typeof actor !== "object") return actor;
  const { id, name, avatar_url } = actor;
  const text = id == null || id === "" ? undefined : nameOf("actor.id", id);
  return { ...actor, id: text, name: name ?? undefined, avatar_url: avatar_url ?? undefined };
}

const checked = (event: SteppedEvent) => ({
  ...event,
  users: namesOf("users", event.users),
  except: namesOf("except", event.except),
  tenant: tenantOf(event),
  actor: actorOf(event.actor),
  deliver_at: timeOf("deliver_at", event.deliver_at),
  expires_at: timeOf("expires_at", event.expires_at),
});

/** An event that cannot be sent gets its own error, as one that the gateway refuses does. */
function encodePast(event: ImportedEvent): string | BelfryError {
  try {
    return JSON.stringify({ ...checked(event), created_at: timeOf("created_at", event.created_at) });
  } catch (cause) {
    return asBelfryError(cause, "invalid_field");
  }
}

async function readResults(reply: Response): Promise<ImportResult[]> {
  const { results } = await readJson<Schemas["BatchResults"]>(new Response(await reply.text()), "results");
  const retryAfter = Number(reply.headers.get("Retry-After")) * 1000 || undefined;
  return results.map(({ error, ...result }) => {
    if (!error) return result;
    const { reason, message, code } = error;
    return { error: new BelfryError(reason, message, reason === "rate_limited" ? { code, retryAfter } : { code }) };
  });
}

/** A backend's client for one app. It holds no connection of its own, and may be shared. */
export class Publisher {
  readonly #caller: Caller;

  constructor(options: PublisherOptions) {
    this.#caller = new Caller(options);
  }

  /**
   * Sends an event, with a random id if it has none, so that retries store it once.
   * A live event has no such guard, and is sent again only if it certainly was not delivered.
   */
  async publish(event: SteppedEvent): Promise<PublishResult> {
    const id = event.id || randomUUID();
    const body = JSON.stringify({ ...checked(event), id });
    const mayRepeat = event.delivery === "live" ? hadNoEffect : undefined;
    try {
      return await this.#caller.call({ method: "POST", route: "events", body, field: "status", mayRepeat });
    } catch (error) {
      throw new PublishError(id, asBelfryError(error));
    }
  }

  /** Changes an event in every inbox. `deliver_at` moves one that is still scheduled. */
  async edit(id: string, edit: EventEdit, scope?: Scope): Promise<void> {
    const body = JSON.stringify({
      ...edit,
      actor: actorOf(edit.actor),
      deliver_at: timeOf("deliver_at", edit.deliver_at),
    });
    await this.#caller.call({ method: "PATCH", route: "events", query: { id, tenant: tenantOf(scope) }, body });
  }

  /** Takes an event out of every inbox, or cancels its schedule. */
  async retract(id: string, scope?: Scope): Promise<void> {
    await this.#caller.call({ method: "DELETE", route: "events", query: { id, tenant: tenantOf(scope) } });
  }

  /**
   * Stores up to 1,000 past notifications in order, and alerts nobody. It is safe to repeat, also without ids.
   * One bad event stops no other, so look at each result's `error`.
   */
  async import(past: readonly ImportedEvent[]): Promise<ImportResult[]> {
    const encoded = past.map(encodePast);
    const body = `[${encoded.filter((event) => typeof event === "string").join()}]`;
    const sent = await this.#caller.call<ImportResult[]>({
      method: "POST",
      route: "events/import",
      body,
      read: readResults,
    });
    return encoded.flatMap((event) => (typeof event === "string" ? sent.splice(0, 1) : { error: event }));
  }

  /** One page of a tenant's events, newest first. It may be short and still have `next`. */
  searchEvents(query?: EventQuery & Scope): Promise<Schemas["EventPage"]> {
    const filters = { ...spanOf(query), tenant: tenantOf(query) };
    return this.#caller.call({ method: "GET", route: "events/search", query: filters, field: "items" });
  }

  tenants(query?: PageQuery): Promise<Schemas["TenantPage"]> {
    return this.#caller.call({ method: "GET", route: "tenants", query: { ...query }, field: "tenants" });
  }

  /** One page of a tenant's users who have an inbox. */
  users(query?: PageQuery & Scope & { prefix?: string }): Promise<Schemas["UserPage"]> {
    return this.#caller.call({
      method: "GET",
      route: "users",
      query: { ...query, tenant: tenantOf(query) },
      field: "users",
    });
  }

  stats(): Promise<Stats> {
    return this.#caller.call({ method: "GET", route: "stats", field: "minutes" });
  }

  /** The app, name and scopes of this client's API key. */
  key(): Promise<KeyInfo> {
    return this.#caller.call({ method: "GET", route: "key", field: "scopes" });
  }

  /** The app's public key, with which a browser subscribes to Web Push. */
  async pushKey(): Promise<string> {
    const key = await this.#caller.call<Schemas["PushKey"]>({ method: "GET", route: "push/key", field: "public_key" });
    return key.public_key;
  }

  topic(topic: string, scope?: Scope): Topic {
    const query = { topic, tenant: tenantOf(scope) };
    const change = (field: keyof Topic) => async (users: readonly Name[]) => {
      const body = JSON.stringify({ [field]: namesOf("users", users) });
      await this.#caller.call({ method: "POST", route: "topics/members", query, body });
    };
    return { add: change("add"), remove: change("remove") };
  }

  inbox(user: Name, scope?: Scope): UserInbox {
    return new UserInbox(this.#caller, { user: nameOf("user", user), tenant: tenantOf(scope) });
  }
}
