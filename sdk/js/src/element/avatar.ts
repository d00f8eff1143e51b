import type { Actor } from "../types.js";
import { h, icon, safeLink } from "./dom.js";

/** The first letters of the first and the last word. In scripts without capitals, two would read as a word. */
export function initials(name: string): string {
  const [first = "", ...others] = name.split(/\s+/).flatMap((word) => word.match(/[\p{L}\p{N}]\p{M}*/u) ?? []);
  return (first + (others.at(-1)?.match(/\p{LC}.*/u) ?? "")).toUpperCase();
}

/** An actor's picture, with initials until that has loaded, or if it never does. Without a name, it shows an icon. */
export function avatar(actor: Actor | undefined): HTMLElement {
  const { id, name = "", avatar_url } = actor ?? {};
  const element = h(
    "span",
    { class: actor ? "avatar actor" : "avatar", part: "avatar", role: !!name && "img", title: name || undefined },
    initials(name) || icon(actor ? "person" : "bell"),
  );
  const hue = [...(id || name)].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0) * 47) % 360, 0);
  element.style.setProperty("--_hue", `${hue}`);
  const src = safeLink(avatar_url);
  if (src) {
    const picture = h("img", { alt: "", referrerpolicy: "no-referrer", src });
    picture.onload = () => element.replaceChildren(picture);
  }
  return element;
}
