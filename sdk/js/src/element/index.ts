import { BelfryInbox, defineInbox } from "./inbox.js";

export type { Strings } from "./strings.js";
export { BelfryInbox };

declare global {
  interface HTMLElementTagNameMap {
    "belfry-inbox": BelfryInbox;
  }
}

defineInbox();
