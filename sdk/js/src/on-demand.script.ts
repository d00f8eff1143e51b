import type * as bundled from "./on-demand.js";

const ownAddress = /(https?:\/\/[^\s()]+?)\/sdk\/belfry\.js/;

// A module has no currentScript, but its stack names it, however it was imported.
const source = (globalThis.document?.currentScript as HTMLScriptElement | null)?.src || new Error().stack;

/** The gateway that served this script. */
export const gatewayUrl = source?.match(ownAddress)?.[1];

let failures = 0;

// A browser remembers that an address has failed, so the next try has another.
const load = () =>
  import(`${gatewayUrl}/sdk/belfry-push.js#${failures}`).catch((error) => {
    failures++;
    throw error;
  });

export const loadPush: typeof bundled.loadPush = load;
export const loadPushSwitch: typeof bundled.loadPushSwitch = load;
