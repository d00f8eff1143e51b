// What only Web Push needs. In the package it comes with the rest, since some bundlers refuse a dynamic import.
// /sdk/belfry.js has on-demand.script.ts in this file's place, and fetches it when it is first used.
import { pushSwitch } from "./element/push-switch.js";
import { disable, enable, heal, state } from "./push/subscription.js";

export const loadPush = async () => ({ enable, disable, heal, state });

export const loadPushSwitch = async () => ({ pushSwitch });
