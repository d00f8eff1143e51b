import { asBelfryError, cancelled, timedOut } from "./error.js";
import { type Query, readJson, refusal, routeUrl } from "./http.js";
import { until } from "./time.js";
import { Tokens } from "./tokens.js";
import type {
  Intent,
  ListQuery,
  Options,
  Page,
  Preferences,
  PreferencesPatch,
  Selection,
  Verb,
  VersionedCounts,
} from "./types.js";

/** The gateway's routes, for one identity. After `close`, every call fails. */
export class Api {
  readonly tokens: Tokens;
  readonly timeout: number;
  readonly #calls = new Set<AbortController>();
  readonly #onOtherIdentity: () => void;
  /** Whose inbox a cookie first named. Another tab may replace the cookie, and item ids repeat across inboxes. */
  #owner?: Pick<Page, "tenant" | "user">;
  #closed = false;

  constructor(
    readonly options: Options,
    onOtherIdentity: () => void,
  ) {
    const { getToken, timeout = 10_000 } = options;
    this.timeout = timeout;
    this.#onOtherIdentity = onOtherIdentity;
    this.tokens = new Tokens(getToken && (() => this.#bounded(async () => getToken())), onOtherIdentity);
  }

  url(route: string, query?: Query): URL {
    return routeUrl(this.options.url, route, { app: this.options.app, ...this.#owner, ...query });
  }

  /** Makes one request, and throws unless it succeeds. */
  async send(
    url: URL,
    token: string | undefined,
    signal: AbortSignal | null,
    body?: object,
    method = "POST",
  ): Promise<Response> {
    const reply = await (this.options.fetch ?? fetch)(url, {
      signal,
      cache: "no-store",
      credentials: token ? "same-origin" : "include",
      headers: {
        ...(token && { Authorization: `Bearer ${token}` }),
        ...(body && { "Content-Type": "application/json" }),
      },
      // Opening an item marks it read and leaves the page, which must not cancel the request.
      ...(body && { method, body: JSON.stringify(body), keepalive: true }),
    });
    if (reply.ok) return reply;
    const error = await refusal(reply);
    if (reply.status === 401) this.tokens.refused(token, error);
    if (error.reason === "identity_mismatch" && this.#owner) this.#onOtherIdentity();
    throw error;
  }

  async list(query: ListQuery): Promise<Page> {
    const page = await this.call<Page>(this.url("inbox", { limit: this.options.pageSize ?? 30, ...query }), "items");
    if (this.options.getToken) return page;
    const { tenant, user } = page;
    this.#owner ??= { tenant, user };
    if (tenant === this.#owner.tenant && user === this.#owner.user) return page;
    // It was asked for before the owner was known.
    this.#onOtherIdentity();
    throw cancelled();
  }

  /** Learns whom the cookie names, if one is used, or with `again` checks that it still does. */
  async identify(again: boolean): Promise<void> {
    if (!this.options.getToken && (again || !this.#owner)) await this.list({ limit: 1 });
  }

  async act(action: Verb, selection: Selection): Promise<VersionedCounts> {
    return (await this.call<{ counts: VersionedCounts }>(this.url(`inbox/${action}`), "counts", selection)).counts;
  }

  countByCategory(): Promise<VersionedCounts> {
    return this.call(this.url("inbox/counts", { by: "category" }), "version");
  }

  /** Reads the preferences, or with a patch changes them first. */
  preferences(patch?: PreferencesPatch): Promise<Preferences> {
    return this.call(this.url("inbox/preferences"), "channels", patch, "PATCH");
  }

  /** Sends an action with the token at hand, in a request that outlives the client and the page. */
  actOnLeaving({ action, selection }: Intent): void {
    // Without a token, the request would go by the cookie, which may be another user's.
    if (this.options.getToken && !this.tokens.held) return;
    // Nobody is left to tell of a failure.
    this.send(this.url(`inbox/${action}`), this.tokens.held, null, selection).catch(() => {});
  }

  ack(cursor: string): Promise<void> {
    return this.call(this.url("inbox/ack"), "", { cursor });
  }

  close(): void {
    this.#closed = true;
    for (const call of this.#calls) call.abort(cancelled());
  }

  /** `field` is one that the reply must have, if it has a body. A refused token is replaced once. */
  async call<T>(url: URL, field: string, body?: object, method?: string): Promise<T> {
    const attempt = async () => {
      const token = await this.tokens.get();
      return this.#bounded(async (signal) => {
        const reply = await this.send(url, token, signal, body, method);
        return (field && readJson(reply, field, this.options.reviver)) as T;
      });
    };
    return attempt()
      .catch((error) => (error.status === 401 ? attempt() : Promise.reject(error)))
      .catch((error) => Promise.reject(asBelfryError(error)));
  }

  async #bounded<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    if (this.#closed) throw cancelled();
    const call = new AbortController();
    const timer = setTimeout(() => call.abort(timedOut()), this.timeout);
    this.#calls.add(call);
    try {
      return await until(call.signal, work(call.signal));
    } finally {
      clearTimeout(timer);
      this.#calls.delete(call);
    }
  }
}
