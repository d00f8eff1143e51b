import { asBelfryError, type BelfryError, timedOut } from "../error.js";
import { type Query, readJson, refusal, routeUrl } from "../http.js";
import { backoff } from "../time.js";
import { credential, refuse } from "./checks.js";

export interface PublisherOptions {
  /** The gateway's address, with any path prefix. */
  url: string | URL;
  /** It may be given straight from `process.env`: a missing one throws. */
  apiKey: string | undefined;
  /** How often a failed try is repeated. By default 4. */
  retries?: number;
  /** Milliseconds to wait for each reply. By default 10,000. */
  timeout?: number;
  fetch?: typeof fetch;
}

export interface Call {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  route: string;
  query?: Query;
  body?: string;
  /** A field that the reply must have. Without one, the reply must be 204. */
  field?: string;
  /** Reads a reply that has no such field. */
  read?: (reply: Response) => Promise<unknown>;
  /** By default a call is repeated after any failure that may pass. */
  mayRepeat?: (error: BelfryError) => boolean;
}

/** A caller is better told of a longer `Retry-After` than kept waiting for it. */
const longestWait = 30_000;

const isTransient = ({ status, reason }: BelfryError) =>
  status ? status >= 500 || status === 408 || status === 429 : reason !== "bad_reply";

/** Makes a backend's calls, with their deadlines and retries. It fails with a `BelfryError`. */
export class Caller {
  readonly #url: URL;
  readonly #headers: Headers;
  readonly #retries: number;
  readonly #timeout: number;
  readonly #fetch?: typeof globalThis.fetch;

  constructor({ url, apiKey, retries = 4, timeout = 10_000, fetch }: PublisherOptions) {
    if (!/^https?:\/\//i.test(`${url}`.trim())) refuse("url must be the gateway's http or https address");
    if (!(Number.isInteger(retries) && retries >= 0)) refuse("retries must be a whole number, 0 or more");
    if (!(Number.isInteger(timeout) && timeout > 0)) refuse("timeout must be a whole number above 0");
    const key = credential("apiKey", apiKey);
    // The complaint of Headers would quote the key.
    if (/[^ -~]/.test(key)) refuse("apiKey must be one line of ASCII");
    this.#url = new URL(url);
    this.#headers = new Headers({ Authorization: `Bearer ${key}`, "Content-Type": "application/json" });
    this.#retries = retries;
    this.#timeout = timeout;
    this.#fetch = fetch;
  }

  async call<Reply = void>(call: Call): Promise<Reply> {
    const { mayRepeat = isTransient } = call;
    for (let failures = 0; ; failures++) {
      try {
        return await this.#send(call);
      } catch (cause) {
        const error = asBelfryError(cause);
        const { retryAfter = 0 } = error;
        if (failures >= this.#retries || retryAfter > longestWait || !mayRepeat(error)) throw error;
        await new Promise((resolve) => setTimeout(resolve, retryAfter + backoff(failures)));
      }
    }
  }

  async #send<Reply>({ method, route, query, body, field, read }: Call): Promise<Reply> {
    const signal = AbortSignal.timeout(this.#timeout);
    try {
      // Following a redirect would turn a POST into a GET.
      const request = { method, headers: this.#headers, body, signal, redirect: "manual" } as const;
      const reply = await (this.#fetch ?? fetch)(routeUrl(this.#url, route, query), request);
      if (reply.ok && read) return (await read(reply)) as Reply;
      if (!reply.ok || (!field && reply.status !== 204)) throw await refusal(reply);
      // Reading it first tells a reply that was cut off, which is retried, from one that is not the gateway's.
      return (field && (await readJson(new Response(await reply.text()), field))) as Reply;
    } catch (error) {
      throw signal.aborted ? timedOut() : error;
    }
  }
}
