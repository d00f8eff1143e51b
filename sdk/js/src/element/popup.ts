import { repeatsClick } from "./clicks.js";

const gap = 8;

/**
 * Puts a pop-up under its button, or over it if there is more room there, and inside the window.
 * The panel grows towards the middle. A `menu` ends where its button does, and stays under it if it fits.
 */
export function place(popup: HTMLElement, anchor: HTMLElement, menu = false): void {
  const button = anchor.getBoundingClientRect();
  const { style, offsetWidth } = popup;
  const { clientWidth } = document.documentElement;
  const below = innerHeight - button.bottom;
  const above = button.top > below && !(menu && popup.scrollHeight + 2 * gap < below);
  const distance = menu ? 2 : gap;
  const alignRight = menu ? anchor.matches(":dir(ltr)") : button.left > clientWidth / 2;
  const left = alignRight ? button.right - offsetWidth : button.left;
  const lengths = {
    left: Math.max(gap, Math.min(left, clientWidth - offsetWidth - gap)),
    top: above ? undefined : button.bottom + distance,
    bottom: above ? innerHeight - button.top + distance : undefined,
    room: (above ? button.top : below) - 2 * gap,
  };
  for (const [name, pixels] of Object.entries(lengths)) {
    style.setProperty(`--_${name}`, pixels === undefined ? "auto" : `${pixels}px`);
  }
}

/** Takes Escape for itself, before a modal that the element is in can close on it. */
export function onEscape(signal: AbortSignal, wanted: () => boolean, close: () => void): void {
  const listener = (press: KeyboardEvent) => {
    if (press.key !== "Escape" || !wanted()) return;
    press.preventDefault();
    press.stopPropagation();
    close();
  };
  addEventListener("keydown", listener, { signal, capture: true });
}

/** Calls `close` when the pointer or the focus goes to something outside the elements. */
export function onLeave(signal: AbortSignal, elements: HTMLElement[], close: () => void): void {
  const listener = (event: Event) =>
    elements.some((element) => event.composedPath().includes(element)) || repeatsClick(event) || close();
  for (const type of ["pointerdown", "focusin"]) addEventListener(type, listener, { signal, capture: true });
}

/** A modal's scroll lock cannot see into a shadow root, and cancels the scrolling that it hears of. */
export function keepScrolling(area: HTMLElement): void {
  for (const type of ["wheel", "touchmove"]) {
    area.addEventListener(type, (event) => event.stopPropagation(), { passive: true });
  }
}
