// The entry of /sdk/belfry-push.js, which /sdk/belfry.js loads on demand.
export { pushSwitch } from "../element/push-switch.js";
export { disable, enable, heal, state } from "./subscription.js";
