import { BelfryInbox, defineInbox } from "./inbox.js";

export type { RenderItem } from "./host.js";
export type { StringOverrides, Strings } from "./strings.js";
export type { Tab, TabsOption } from "./tabs.js";
export { BelfryInbox };

declare global {
  interface HTMLElementTagNameMap {
    "belfry-inbox": BelfryInbox;
  }
}

defineInbox();
