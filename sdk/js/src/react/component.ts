import { type CSSProperties, createElement, type ReactElement, type ReactNode, useEffect, useRef } from "react";
import type { Belfry } from "../client.js";
import "../element/index.js";
import type { StringOverrides } from "../element/strings.js";
import type { TabsOption } from "../element/tabs.js";
import type { BelfryError } from "../error.js";
import type { Item, ItemAction, LiveEvent } from "../types.js";
import { useConnection } from "./hooks.js";
import { useOwnRows } from "./rows.js";

/** The attributes, properties and events of `<belfry-inbox>`, under the names that React uses. */
export interface BelfryInboxProps {
  /** The client to show. Without one, give `url` with `tokenUrl`, `token` or `cookie`. */
  client?: Belfry;
  url?: string;
  app?: string;
  tokenUrl?: string;
  token?: string;
  cookie?: boolean;
  pushWorker?: string;
  inline?: boolean;
  noToasts?: boolean;
  badge?: "unread" | "unseen";
  tabs?: TabsOption;
  view?: "preferences";
  /** Draws an item in place of its avatar, text and time. Returning nothing keeps those. */
  renderItem?: (item: Item) => ReactNode;
  theme?: "light" | "dark";
  lang?: string;
  dir?: "ltr" | "rtl" | "auto";
  strings?: StringOverrides;
  id?: string;
  className?: string;
  style?: CSSProperties & { [variable: `--belfry-${string}`]: string };
  /** A child with `slot="icon"` replaces the bell's picture. */
  children?: ReactNode;
  /** An item was clicked. `preventDefault()` leaves its link to your router. */
  onOpen?: (event: CustomEvent<{ item: Item }>) => void;
  /** The gateway has recorded a choice made here. `preventDefault()` leaves the action's link to your router. */
  onChoose?: (event: CustomEvent<{ item: Item; action: ItemAction }>) => void;
  /** An item has arrived. `preventDefault()` shows no toast. */
  onNotification?: (event: CustomEvent<{ item: Item; replayed: boolean }>) => void;
  onLive?: (event: CustomEvent<{ event: LiveEvent }>) => void;
  onError?: (event: CustomEvent<{ error: BelfryError }>) => void;
}

/** React 18 would write `false` as the attribute's text. */
const flag = (on?: boolean) => (on ? "" : undefined);

/** The bell, with its badge, panel and toasts. */
export function BelfryInbox(props: BelfryInboxProps): ReactElement {
  const { client, strings, tabs, renderItem, onOpen, onChoose, onNotification, onLive, onError, ...attributes } = props;
  const { tokenUrl, pushWorker, cookie, inline, noToasts, className, children, ...verbatim } = attributes;
  const ref = useRef<HTMLElement>(null);
  useConnection(client);
  const { rows, track } = useOwnRows(renderItem);

  // Hydration sets no properties on a custom element, and React 18 never does.
  useEffect(() => {
    if (ref.current) Object.assign(ref.current, { client, strings, tabs, renderItem: track });
  }, [client, strings, tabs, track]);

  useEffect(() => {
    const listening = new AbortController();
    const listeners = { open: onOpen, choose: onChoose, notification: onNotification, live: onLive, error: onError };
    for (const [name, listener] of Object.entries(listeners)) {
      if (listener)
        ref.current?.addEventListener(`belfry-${name}`, listener as EventListener, { signal: listening.signal });
    }
    return () => listening.abort();
  }, [onOpen, onChoose, onNotification, onLive, onError]);

  return createElement(
    "belfry-inbox",
    {
      ...verbatim,
      ref,
      class: className,
      "token-url": tokenUrl,
      "push-worker": pushWorker,
      cookie: flag(cookie),
      inline: flag(inline),
      "no-toasts": flag(noToasts),
    },
    children,
    rows,
  );
}
