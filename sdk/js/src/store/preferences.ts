import type { BelfryError } from "../error.js";
import type { Frame, Preferences, PreferencesPatch } from "../types.js";
import { Remote } from "./remote.js";

/** Applies a JSON Merge Patch (RFC 7396) to a copy. */
function merge(target: object | undefined, patch: object): object {
  const merged = new Map(Object.entries(target ?? {}));
  for (const [name, value] of Object.entries(patch)) {
    if (value === null) merged.delete(name);
    else if (value !== undefined) merged.set(name, typeof value === "object" ? merge(merged.get(name), value) : value);
  }
  return Object.fromEntries(merged);
}

/** The user's preferences, with the patches that are still under way laid over them. */
export class RemotePreferences extends Remote<Preferences> {
  #patches: PreferencesPatch[] = [];

  /** A frame lacks the app's categories and channels, so it can only update what a reply has brought. */
  follow({ preferences, version }: Extract<Frame, { kind: "preferences" }>): void {
    const { value } = this;
    if (value) this.put({ ...preferences, version, available: value.available, channels: value.channels });
    else this.stale = true;
    this.show();
  }

  /** Shows a patch until its request has been answered, or has failed. */
  async update(patch: PreferencesPatch, request: Promise<Preferences>): Promise<Preferences> {
    const own = { ...patch };
    this.#patches.push(own);
    this.show();
    try {
      return await this.receive(request);
    } finally {
      this.#patches = this.#patches.filter((other) => other !== own);
      this.show();
    }
  }

  override clear(): void {
    this.#patches = [];
    super.clear();
  }

  protected override show(error?: BelfryError): void {
    const patched = (shown: Preferences, patch: object) =>
      ({ categories: {}, topics: {}, ...merge(shown, patch) }) as Preferences;
    super.show(error, this.value && this.#patches.reduce(patched, this.value));
  }
}
