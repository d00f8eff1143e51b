import { asBelfryError, type BelfryError, callSafely } from "../error.js";
import type { Watched, WatchedSnapshot } from "../types.js";

/** What a remote value needs from the store that it belongs to. */
export interface RemoteSource {
  changed(): void;
  failed(error: BelfryError): void;
}

/** One versioned value of the gateway's. It is fetched while it has subscribers, and again once it is stale. */
export class Remote<Value extends { version: number }> implements Watched<Value> {
  /** The next announcement fetches it. */
  stale = true;
  /** As the gateway last told it. */
  protected value?: Value;
  #version = -1;
  /** Grows whenever the replies that are on their way become void. */
  #epoch = 0;
  #loading = false;
  #snapshot: WatchedSnapshot<Value> = {};
  #announced = this.#snapshot;
  readonly #listeners = new Set<() => void>();
  readonly #store: RemoteSource;
  readonly #fetch: () => Promise<Value> | undefined;

  /** `fetch` returns nothing while the client is closed. */
  constructor(store: RemoteSource, fetch: () => Promise<Value> | undefined) {
    this.#store = store;
    this.#fetch = fetch;
  }

  subscribe = (listener: () => void) => {
    const subscription = () => listener();
    this.#listeners.add(subscription);
    void this.load();
    return () => void this.#listeners.delete(subscription);
  };

  getSnapshot = () => this.#snapshot;

  announce(): void {
    // A failure waits for the store's retry.
    if (!this.#snapshot.error) void this.load();
    if (this.#announced === this.#snapshot) return;
    this.#announced = this.#snapshot;
    for (const listener of [...this.#listeners]) callSafely(listener);
  }

  /** Keeps the value on show, but takes the next one whatever its version. */
  doubt(): void {
    this.#epoch++;
    this.#version = -1;
    this.stale = true;
  }

  clear(): void {
    this.doubt();
    this.value = undefined;
    this.show();
  }

  async load(): Promise<void> {
    const request = this.stale && !this.#loading && this.#listeners.size && this.#fetch();
    if (!request) return;
    const epoch = this.#epoch;
    let error: BelfryError | undefined;
    this.stale = false;
    this.#loading = true;
    await this.receive(request).catch((cause) => {
      if (epoch !== this.#epoch) return;
      this.stale = true;
      error = asBelfryError(cause);
      this.#store.failed(error);
    });
    this.#loading = false;
    this.show(error);
  }

  protected async receive(request: Promise<Value>): Promise<Value> {
    const epoch = this.#epoch;
    const value = await request;
    if (epoch === this.#epoch) this.put(value);
    return value;
  }

  protected put(value: Value): void {
    if (value.version <= this.#version) return;
    this.#version = value.version;
    this.value = value;
  }

  protected show(error?: BelfryError, value: Value | undefined = this.value): void {
    const old = this.#snapshot;
    if (value !== old.value || error !== old.error) this.#snapshot = { value, error };
    this.#store.changed();
  }
}
