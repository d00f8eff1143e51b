// The entry of /sdk/belfry.js. It has no import statement, export or import.meta once bundled,
// so it runs as a classic script and as a module alike.
import { defineInbox } from "./element/inbox.js";
import { Belfry, BelfryError } from "./index.js";
import { gatewayUrl } from "./on-demand.script.js";

Object.assign(globalThis, { Belfry, BelfryError });
defineInbox(gatewayUrl);
