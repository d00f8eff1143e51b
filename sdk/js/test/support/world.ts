import { setImmediate as settle } from "node:timers/promises";
import { Store } from "../../src/store/store.js";
import type { Frame } from "../../src/types.js";
import { ModelInbox } from "./model.js";

/** A store and a model inbox, with a network between them that moves only when told. */
export class World {
  readonly inbox = new ModelInbox();
  readonly store = new Store();
  /** Each request takes two moves: the gateway handles it, and its reply arrives. */
  readonly moves: ((fails: boolean) => void)[] = [];
  readonly wire: { frame: Frame; after?: string }[] = [];
  #sent?: { history: number; version: number; cursor: string };

  constructor() {
    this.store.restart({
      list: (query) => this.#request(() => this.inbox.list(query)),
      act: (action, selection) =>
        this.#request(() => {
          return this.inbox.act(action, selection) ? this.inbox.counts() : new Error("the choice was refused");
        }),
      countByCategory: () => this.#request(() => this.inbox.countByCategory()),
      preferences: (patch) =>
        this.#request(() => {
          if (patch) this.inbox.prefer(patch);
          return this.inbox.preferences();
        }),
    });
  }

  /** Puts on the wire the next frame, or a replay of all that is missing. */
  stream(replays: boolean): void {
    const { inbox } = this;
    const sent = this.#sent;
    let frames: Frame[];
    if (!sent) frames = [{ kind: "hello", connection: "", heartbeat: 1, ...inbox.place() }];
    else if (sent.history !== inbox.history) frames = [{ kind: "reset", reason: "", ...inbox.place() }];
    else frames = replays ? [] : inbox.live(sent.version + 1);
    if (sent?.history !== inbox.history) frames.push(...inbox.replay(inbox.version));
    else if (replays) frames = inbox.replay(sent.version);
    for (const frame of frames) {
      this.wire.push({ frame, after: this.#sent?.cursor });
      const { cursor, version } = frame as { cursor: string; version: number };
      this.#sent = { history: inbox.history, cursor, version };
    }
  }

  receive(): void {
    const next = this.wire.shift();
    if (next) this.store.apply(next.frame, next.after);
  }

  async drain(): Promise<void> {
    this.stream(true);
    // The retry timer is stopped here, so coming online is what retries the pages that have failed.
    await settle();
    for (const status of ["offline", "online"] as const) this.store.setConnection({ status });
    for (await settle(); this.moves.length || this.wire.length; await settle()) {
      const { version } = this.inbox;
      this.moves.shift()?.(false);
      if (version !== this.inbox.version) this.stream(true);
      this.receive();
    }
  }

  #request<T>(handle: () => T | Error): Promise<T> {
    return new Promise((resolve, reject) => {
      this.moves.push((lost) => {
        if (lost) return reject(new Error("the request was lost"));
        const reply = handle();
        this.moves.push((lost) => {
          if (lost) reject(new Error("the reply was lost"));
          else if (reply instanceof Error) reject(reply);
          else resolve(reply);
        });
      });
    });
  }
}
