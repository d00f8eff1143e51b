import { randomUUID } from "node:crypto";
import { asBelfryError, BelfryError } from "../error.js";
import type { components } from "../schema.js";
import { Caller, type PublisherOptions } from "./caller.js";
import { type Name, nameOf, namesOf, timeOf } from "./checks.js";
import { UserInbox } from "./inbox.js";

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
    const body = JSON.stringify({
      ...event,
      id,
      users: namesOf("users", event.users),
      except: namesOf("except", event.except),
      tenant: tenantOf(event),
      actor: actorOf(event.actor),
      deliver_at: timeOf("deliver_at", event.deliver_at),
      expires_at: timeOf("expires_at", event.expires_at),
    });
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
