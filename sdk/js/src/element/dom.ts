type Attributes = Record<string, string | boolean | undefined>;

/** Sets attributes; `false` and `undefined` remove one. */
export function set(element: Element, attributes: Attributes): void {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === false) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : value);
  }
}

/** Makes an element. Strings become text nodes: nothing here ever parses markup. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  set(element, attributes);
  element.append(...children);
  return element;
}

/** Leaves equal text alone, which keeps a selection and keeps a live region quiet. */
export function setText(element: Element, text: string): void {
  if (element.textContent !== text) element.textContent = text;
}

const paths = {
  bell: "M6 10a6 6 0 0 1 12 0v3.5l1.8 3.5H4.2L6 13.5zM10 20.5h4",
  check: "m5 12.5 4.5 4.5L19 7.5",
  dot: "M12 7a5 5 0 1 0 0 10 5 5 0 0 0 0-10",
  archive: "M3.5 5h17v4h-17zM5 9v10h14V9M10 13h4",
  restore: "M9 5 4.5 9.5 9 14M5 9.5h9.5a5 5 0 0 1 0 10H11",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13M10 11v5M14 11v5",
  close: "m6 6 12 12M18 6 6 18",
  alert: "M12 4 2.5 20h19zM12 10.5v4M12 17.3v.2",
  more: "M5 11.5v1h1v-1zM11.5 11.5v1h1v-1zM18 11.5v1h1v-1z",
  clock: "M12 4a8 8 0 1 0 0 16 8 8 0 0 0 0-16M12 8v4l3 2",
  mute: "M6 10a6 6 0 0 1 12 0v3.5l1.8 3.5H4.2L6 13.5zM10 20.5h4M4 3l17 17",
  stack: "m12 4 9 5-9 5-9-5zM3 15l9 5 9-5",
  person: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8M5 20a7 5 0 0 1 14 0",
  sliders: "M4 8h8M18 8h2M4 16h2M12 16h8M15 5a3 3 0 1 0 0 6 3 3 0 0 0 0-6M9 13a3 3 0 1 0 0 6 3 3 0 0 0 0-6",
  back: "m14 6-6 6 6 6",
  lock: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
};

export type Icon = keyof typeof paths;

export function icon(name: Icon): SVGElement {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  set(svg, { viewBox: "0 0 24 24", "aria-hidden": "true" });
  set(svg.appendChild(document.createElementNS(namespace, "path")), { d: paths[name] });
  return svg;
}

export function showIcon(button: HTMLElement, name: Icon, label: string): void {
  set(button, { class: "tool", title: label, "aria-label": label });
  // Replacing the icon under a pressed pointer would swallow the click.
  if (button.dataset.icon !== name) button.replaceChildren(icon(name));
  button.dataset.icon = name;
}

/** Shows or hides an element. A popover goes to the top layer, where no ancestor clips or covers it. */
export function reveal(element: HTMLElement, shown: boolean): void {
  element.hidden = !shown;
  if (element.popover && element.isConnected) element.togglePopover(shown);
  // A popover is placed in the window's pixels, so it must not inherit the page's `zoom`.
  const parent = element.parentElement ?? (element.getRootNode() as ShadowRoot).host;
  element.style.zoom = shown && element.popover ? `${1 / (parent.currentCSSZoom || 1)}` : "";
}

/** Hides or shows a control of the panel. One that goes leaves the focus to the panel, not to the page's body. */
export function conceal(control: HTMLElement, hidden: boolean): void {
  if (hidden && control.matches(":focus-within")) control.closest("section")?.focus({ preventScroll: true });
  control.hidden = hidden;
}

/** Sends the page an event. Returns false if a listener prevented the default. */
export function emit(element: HTMLElement, name: string, detail: object): boolean {
  return element.dispatchEvent(
    new CustomEvent(`belfry-${name}`, { detail, bubbles: true, composed: true, cancelable: true }),
  );
}

export const lingering = 6000;

/** Calls back after a while, but not while the element is pointed at or has the focus. Returns what cancels that. */
export function whenUnattended(element: HTMLElement, callback: () => void): () => void {
  const timer = setInterval(() => element.matches(":hover, :focus-within") || callback(), lingering);
  return () => clearInterval(timer);
}

/** The language in force at an element, which reaches into shadow roots. */
export function languageOf(element: Element): string | undefined {
  const { host } = element.getRootNode() as Partial<ShadowRoot>;
  return element.closest("[lang]")?.getAttribute("lang") ?? (host instanceof Element ? languageOf(host) : undefined);
}

/** The address, if following it can only lead to a web page. */
export function safeLink(url: string | undefined): string | undefined {
  try {
    return url && /^https?:$/.test(new URL(url, document.baseURI).protocol) ? url : undefined;
  } catch {
    return undefined;
  }
}
