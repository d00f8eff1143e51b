import { asBelfryError, BelfryError, cancelled } from "./error.js";

/** Claims that differ between two tokens of one user. Any other may name the user, since apps can rename claims. */
const volatileClaims = /^(exp|iat|nbf|jti|auth_time|nonce|[acs]t?_hash|sid|session_id|uti|aio|rh|fva)$/;

const day = 86_400_000;

export function claimsOf(token: string): Record<string, unknown> | undefined {
  try {
    const payload = atob((token.split(".")[1] ?? "").replace(/-/g, "+").replace(/_/g, "/"));
    // Long integers are quoted, or two ids above 2^53 could become one.
    return { ...JSON.parse(payload.replace(/"(?:[^"\\]|\\.)*"|(-?[\d.]{16,})/g, (all, id) => (id ? `"${id}"` : all))) };
  } catch {
    return undefined;
  }
}

/** Equal for two tokens only if they name the same inbox. */
export function identityOf(token: string): string {
  const stable = Object.entries(claimsOf(token) ?? {}).filter(([name]) => !volatileClaims.test(name));
  return JSON.stringify(stable.sort());
}

/** How long a token has left, allowing for a device whose clock is wrong. */
function remaining({ exp, iat }: Record<string, unknown>): number {
  const byClock = Number(exp) * 1000 - Date.now();
  const lifetime = (Number(exp) - Number(iat)) * 1000;
  return Math.min(byClock > 0 ? byClock : lifetime || 60_000, lifetime || day, day);
}

/** Keeps a fresh token of one identity. */
export class Tokens {
  /** Unknown until the first token, and with a cookie. */
  identity?: string;
  /** When the token should be replaced, by `Date.now()`. */
  refreshAt = 0;
  /** Why the gateway refused the held token, if it has. */
  refusal?: BelfryError;
  #token?: string;
  #usableUntil = 0;
  #fetching?: Promise<string>;
  readonly #fetch?: () => Promise<string>;
  readonly #onOtherIdentity: () => void;

  constructor(fetchToken: (() => Promise<string>) | undefined, onOtherIdentity: () => void) {
    this.#fetch = fetchToken;
    this.#onOtherIdentity = onOtherIdentity;
  }

  /** A fresh token, or if none can be had, the held one while the gateway may still take it. */
  get(): Promise<string | undefined> {
    return this.fresh().catch((error) =>
      error.reason !== "cancelled" && Date.now() < this.#usableUntil ? this.#token : Promise.reject(error),
    );
  }

  async fresh(): Promise<string | undefined> {
    if (!this.#fetch || Date.now() < this.refreshAt) return this.#token;
    this.#fetching ??= this.#fetch()
      .then((token) => this.#accept(token))
      .catch((error) => Promise.reject(asBelfryError(error, "token_unavailable")))
      .finally(() => {
        this.#fetching = undefined;
      });
    return this.#fetching;
  }

  /** Reports that the gateway refused a token. */
  refused(token: string | undefined, refusal: BelfryError): void {
    if (token !== this.#token) return;
    this.refreshAt = this.#usableUntil = 0;
    this.refusal = refusal;
  }

  #accept(token: string): string {
    const claims = claimsOf(token);
    if (!claims) throw new BelfryError("token_unavailable", "getToken must return a JWT");
    const identity = identityOf(token);
    this.identity ??= identity;
    if (identity !== this.identity) {
      this.#onOtherIdentity();
      throw cancelled();
    }
    const left = remaining(claims);
    this.refreshAt = Date.now() + Math.max(500, left * 0.7);
    this.#usableUntil = Date.now() + left;
    this.refusal = undefined;
    this.#token = token.trim();
    return this.#token;
  }
}
