import { Belfry } from "../client.js";
import { identityOf } from "../tokens.js";
import type { Options } from "../types.js";

/** Takes `{"token": "..."}`, or the token alone. */
async function fetchToken(url: string): Promise<string> {
  const reply = await fetch(url, { cache: "no-store" });
  if (!reply.ok) throw new Error(`token-url answered HTTP ${reply.status}`);
  const text = (await reply.text()).trim();
  if (!/^[{"]/.test(text)) return text;
  const value = JSON.parse(text);
  return value.token ?? value;
}

/** The client that an element makes from its attributes. It is replaced only if they may name another inbox. */
export class OwnClient {
  #client?: Belfry;
  #settings: unknown[] = [];

  update(element: Element, givenGetToken: Options["getToken"], defaultUrl: string | undefined): Belfry | undefined {
    const [url, app, token, tokenUrl] = ["url", "app", "token", "token-url"].map(
      (name) => element.getAttribute(name) || undefined,
    );
    const cookie = element.hasAttribute("cookie");
    const settings = [url, app, givenGetToken ?? tokenUrl ?? (token && identityOf(token)), cookie];
    if (settings.every((setting, index) => setting === this.#settings[index])) return this.#client;
    this.close();
    this.#settings = settings;

    let getToken = givenGetToken;
    if (tokenUrl) getToken ??= () => fetchToken(tokenUrl);
    if (token) getToken ??= () => element.getAttribute("token") ?? "";
    if (!getToken && !cookie) return undefined;
    this.#client = new Belfry({ url: url ?? defaultUrl ?? "", app, getToken });
    this.#client.connect();
    return this.#client;
  }

  close(): void {
    this.#client?.close();
    this.#client = undefined;
    this.#settings = [];
  }
}
