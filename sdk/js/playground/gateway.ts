// The playground's calls to `belfry dev`, which serves it.
import { complaintOf, type Reply } from "../console/composer/attempt.js";

export const gateway = new URL(".", location.href).href.slice(0, -1);

const patience = 10_000;

/** `fetch`, with a deadline and a failure that says what to do. */
async function request(path: string, options?: RequestInit): Promise<Reply> {
  try {
    const reply = await fetch(`${gateway}/${path}`, { ...options, signal: AbortSignal.timeout(patience) });
    return { status: reply.status, text: await reply.text() };
  } catch {
    // The status tells the client that this is an outage, and no log-out.
    throw Object.assign(new Error("The gateway did not answer. Is it still running?"), { status: 503 });
  }
}

async function fetchFrom(route: "token" | "key", query = ""): Promise<string> {
  const { status, text } = await request(`dev/${route}${query}`);
  if (status !== 200) throw Object.assign(new Error(text), { status });
  return JSON.parse(text)[route];
}

export interface Identity {
  tenant: string;
  user: string;
}

export const queryOf = ({ tenant, user }: Identity) => `?${new URLSearchParams({ tenant, user })}`;

export const fetchToken = (identity: Identity) => fetchFrom("token", queryOf(identity));

export const fetchKey = () => fetchFrom("key");

/** Calls the API as a backend does. The key is fetched each time, since a restarted gateway may have another. */
export async function send(method: string, route: string, body?: string, key?: string): Promise<Reply> {
  const headers = { Authorization: `Bearer ${key ?? (await fetchKey())}`, "Content-Type": "application/json" };
  return request(`v1/${route}`, { method, headers, body });
}

/** The same, but it throws unless the call succeeds. */
export async function call<Answer>(method: string, route: string, body?: object): Promise<Answer> {
  const reply = await send(method, route, JSON.stringify(body));
  if (reply.status >= 300) throw new Error(complaintOf(reply));
  return JSON.parse(reply.text || "{}");
}
