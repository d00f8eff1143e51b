// The entry of /sdk/belfry.js. It has no import, export or import.meta once bundled,
// so it runs as a classic script and as a module alike.
import { defineInbox } from "./element/inbox.js";
import { Belfry, BelfryError } from "./index.js";

const ownAddress = /(https?:\/\/[^\s()]+?)\/sdk\/belfry\.js/;

// A module has no currentScript, but its stack names it, however it was imported.
const source = (globalThis.document?.currentScript as HTMLScriptElement | null)?.src || new Error().stack;

Object.assign(globalThis, { Belfry, BelfryError });
defineInbox(source?.match(ownAddress)?.[1]);
