import { useEffect, useMemo, useSyncExternalStore } from "react";
import type { Belfry } from "../client.js";
import type { BelfryError } from "../error.js";
import type { Counts, Filter, InboxList, Preferences, Snapshot, Watched, WatchedSnapshot } from "../types.js";

/** A list's snapshot, with the functions that change it. They keep their identity from one render to the next. */
export type Inbox = Snapshot &
  Pick<InboxList, "loadMore"> &
  Pick<Belfry, "act" | "choose" | "click" | "snooze" | "markAllRead" | "markAllSeen">;

/** What a server renders. Hydration starts from the same, even if the client has loaded its items by then. */
const unloaded: Snapshot = {
  items: [],
  counts: { unread: 0, unseen: 0 },
  connection: { status: "closed" },
  loading: true,
  hasMore: false,
};

/** For each client that a component has connected, how many use it. */
const users = new WeakMap<Belfry, number>();

/** Connects a client while any component uses it. One that the app had started by itself is left to the app. */
export function useConnection(client: Belfry | undefined): void {
  useEffect(() => {
    if (!client) return;
    const count = users.get(client) ?? 0;
    if (!count) {
      const { status, error } = client.getSnapshot().connection;
      if (status !== "closed" || error) return;
      client.connect();
    }
    users.set(client, count + 1);
    // The wait lets the next route's components take the connection over.
    return () =>
      queueMicrotask(() => {
        const left = (users.get(client) ?? 1) - 1;
        users.set(client, left);
        if (!left) client.close();
      });
  }, [client]);
}

/** The items that match a filter, kept current. Without one, all that are not archived. */
export function useInbox(client: Belfry, filter?: Filter): Inbox {
  useConnection(client);
  const list = client.list(filter);
  const snapshot = useSyncExternalStore(list.subscribe, list.getSnapshot, () => unloaded);
  const actions = useMemo(
    () => ({
      act: client.act.bind(client),
      choose: client.choose.bind(client),
      click: client.click.bind(client),
      snooze: client.snooze.bind(client),
      markAllRead: client.markAllRead.bind(client),
      markAllSeen: client.markAllSeen.bind(client),
    }),
    [client],
  );
  return useMemo(() => ({ ...snapshot, ...actions, loadMore: list.loadMore }), [snapshot, actions, list]);
}

const unfetched = {};

function useWatched<Value>(client: Belfry, watched: Watched<Value>): WatchedSnapshot<Value> {
  useConnection(client);
  return useSyncExternalStore(watched.subscribe, watched.getSnapshot, () => unfetched);
}

export interface PreferencesState {
  /** Missing until they have loaded, and on a server. */
  preferences?: Preferences;
  /** Why they could not be loaded. The client tries again. */
  error?: BelfryError;
  update: Belfry["updatePreferences"];
}

/** The user's preferences, kept current, with the function that patches them. */
export function usePreferences(client: Belfry): PreferencesState {
  const { value, error } = useWatched(client, client.preferences);
  const update = useMemo(() => client.updatePreferences.bind(client), [client]);
  return useMemo(() => ({ preferences: value, error, update }), [value, error, update]);
}

const noCategories = {};

/** The counts of each category that has an unread item, kept current. */
export function useCategoryCounts(client: Belfry): Readonly<Record<string, Counts | undefined>> {
  return useWatched(client, client.categoryCounts).value?.categories ?? noCategories;
}
