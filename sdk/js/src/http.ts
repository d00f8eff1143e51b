import { BelfryError } from "./error.js";
import type { ErrorEnvelope, Options } from "./types.js";

/** An array repeats its parameter, and an empty value leaves it out. */
export type Query = Record<string, string | number | boolean | readonly string[] | undefined>;

/** The address of a route under `/v1`. In a browser, the gateway's may be relative. */
export function routeUrl(gateway: string | URL, route: string, query: Query = {}): URL {
  const url = new URL(gateway, globalThis.document?.baseURI ?? globalThis.location?.href);
  url.pathname = `${url.pathname.replace(/\/+$/, "")}/v1/${route}`;
  url.hash = "";
  for (const [name, values] of Object.entries(query)) {
    if (values) url.searchParams.delete(name);
    for (const value of [values].flat()) if (value) url.searchParams.append(name, `${value}`);
  }
  return url;
}

export async function refusal(reply: Response): Promise<BelfryError> {
  const { status } = reply;
  const error = ((await reply.json().catch(() => null)) as Partial<ErrorEnvelope> | null)?.error;
  const retryAfter = Number(reply.headers.get("Retry-After")) * 1000 || undefined;
  return error?.reason
    ? new BelfryError(error.reason, error.message, { status, code: error.code, retryAfter })
    : new BelfryError("bad_reply", `HTTP ${status}, but not from the gateway`, { status, retryAfter });
}

/** A captive portal or a single-page app's fallback route answers 200 too, so the body is checked for a field. */
export async function readJson<T>(reply: Response, field: string, reviver?: Options["reviver"]): Promise<T> {
  const body = await reply
    .text()
    .then((text) => JSON.parse(text, reviver))
    .catch(() => null);
  if (body?.[field] != null) return body;
  throw new BelfryError("bad_reply", "the reply is not the gateway's: check the url");
}
