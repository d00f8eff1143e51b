"use client";

export { BelfryInbox, type BelfryInboxProps } from "./component.js";
export { type Inbox, type PreferencesState, useCategoryCounts, useInbox, usePreferences } from "./hooks.js";
