import type { Action, Item, ItemAction } from "../types.js";
import type { Texts } from "./strings.js";
import type { TimeFormat } from "./time.js";

/**
 * Draws an item in place of its avatar, text and time. Returning nothing keeps those.
 * `signal` aborts when the item is drawn again, or leaves the list.
 */
export type RenderItem = (item: Item, context: { signal: AbortSignal }) => Node | string | null | undefined;

/** What the rows and the toasts need from the element. */
export interface Host {
  readonly element: HTMLElement;
  readonly strings: Texts;
  readonly formatTime: TimeFormat;
  readonly renderItem?: RenderItem;
  /** The page has given a client of version 0.1, which knows no choice, click, snooze or preference. */
  readonly outdated: boolean;
  formatDue(time: Date): string;
  act(action: Action, item: Item): void;
  /** Returns whether the click leads away, by the link or by the page's own listener. */
  activate(item: Item, click: MouseEvent, link: HTMLAnchorElement): boolean;
  choose(item: Item, action: ItemAction): Promise<void>;
  toggleMenu(item: Item, button: HTMLElement): void;
}
