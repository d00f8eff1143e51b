import { type Query, routeUrl } from "../src/http.js";
import type { components, paths } from "../src/schema.js";
import { parseExact } from "./json.js";

export type { Query };
export type Schemas = components["schemas"];

type JsonGet<Reply> = { get: { responses: { 200: { content: { "application/json": Reply } } } } };
/** The reply of each route under /v1 that can be read as JSON. */
export type Replies = {
  [Path in keyof paths as Path extends `/v1/${infer Route}` ? Route : never]: paths[Path] extends JsonGet<infer Reply>
    ? Reply
    : never;
};

/** The gateway that served this page, with any prefix that a proxy has put before it. */
export const gatewayUrl = new URL("..", location.href).href.replace(/\/$/, "");

const timeLimit = 30_000;

export class Refusal extends Error {
  constructor(
    readonly status: number,
    readonly detail?: Schemas["Error"],
  ) {
    super(detail?.message ?? `The answer was HTTP ${status}, and not from the gateway.`);
  }
}

export const isRefusal = (error: unknown, reason: string) =>
  error instanceof Refusal && error.detail?.reason === reason;

export interface Answer {
  status: number;
  text: string;
}

interface Call {
  query?: Query;
  body?: string;
  signal?: AbortSignal;
}

/** The public API, called with one key. */
export class Api {
  readonly #key: string;
  readonly #onKeyRefused?: () => void;

  constructor(key: string, onKeyRefused?: () => void) {
    this.#key = key;
    this.#onKeyRefused = onKeyRefused;
  }

  /** Resolves with whatever the answer is, and rejects if there is none. */
  async call(method: string, route: string, call: Call = {}): Promise<Answer> {
    const { query, body, signal = AbortSignal.timeout(timeLimit) } = call;
    const headers = { Authorization: `Bearer ${this.#key}` };
    try {
      const reply = await fetch(routeUrl(gatewayUrl, route, query), {
        method,
        headers,
        body,
        signal,
        cache: "no-store",
      });
      const answer = { status: reply.status, text: await reply.text() };
      if (reply.status === 401 && errorIn(answer.text)?.reason === "api_key_invalid") this.#onKeyRefused?.();
      return answer;
    } catch (cause) {
      const doubt = method === "GET" ? "" : " The change may have been made all the same.";
      throw new Error(`The gateway did not answer.${doubt}`, { cause });
    }
  }

  /** As `call`, but rejects with a `Refusal` unless the call succeeded. */
  async send(method: string, route: string, call?: Call): Promise<Answer> {
    const answer = await this.call(method, route, call);
    if (answer.status >= 300) throw new Refusal(answer.status, errorIn(answer.text));
    return answer;
  }

  async get<Route extends keyof Replies>(route: Route, query?: Query, left?: AbortSignal): Promise<Replies[Route]> {
    const signal = left && AbortSignal.any([left, AbortSignal.timeout(timeLimit)]);
    const { status, text } = await this.send("GET", route, { query, signal });
    try {
      return parseExact(text) as Replies[Route];
    } catch {
      throw new Refusal(status);
    }
  }
}

function errorIn(text: string): Schemas["Error"] | undefined {
  try {
    const { error } = JSON.parse(text) as Schemas["ErrorEnvelope"];
    return error.reason ? error : undefined;
  } catch {
    // A proxy's error page.
    return undefined;
  }
}
