import type { Belfry } from "../client.js";
import type { Action, Item, Preferences } from "../types.js";
import type { Texts } from "./strings.js";
import type { TimeFormat } from "./time.js";

/**
 * Draws an item in place of its avatar, text and time. Returning nothing keeps those.
 * `signal` aborts when the item is drawn again, or leaves the list.
 */
export type RenderItem = (item: Item, context: { signal: AbortSignal }) => Node | string | null | undefined;

/** What the parts of the element need from it. */
export interface Host {
  readonly element: HTMLElement;
  readonly client?: Belfry;
  /** The page has given a client of an earlier release, which knows no choice, click, snooze or preference. */
  readonly outdated: boolean;
  readonly preferences?: Preferences;
  readonly strings: Texts;
  readonly formatTime: TimeFormat;
  readonly renderItem?: RenderItem;
  formatDue(time: Date): string;
  act(action: Action, item: Item): void;
  toggleMenu(item: Item, button: HTMLElement): void;
  /** Shows a request's failure. */
  report(request: Promise<unknown> | undefined): void;
  /** The same, and unless it fails, offers Undo. */
  change(request: Promise<unknown> | undefined, text: string, undo: () => Promise<unknown> | undefined): void;
  /** Under Unread, holds on to an item that the user is dealing with, although that marks it read. */
  keep(item: Item): void;
  release(item: Item): void;
}
