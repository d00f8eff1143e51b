import type { PushOptions, PushState } from "../types.js";
import { emit, h, setText } from "./dom.js";

export const pushTexts = {
  pushHere: "Push in this browser",
  pushHint: "Hear of things while this site is closed.",
  pushDenied: "Blocked. Allow notifications for this site in your browser’s settings.",
  pushUnsupported: "This browser can’t receive push notifications here.",
  pushFailed: "That didn’t work. Try again.",
};

interface PushClient {
  enablePush(options: PushOptions): Promise<void>;
  disablePush(): Promise<void>;
  getPushState(): Promise<PushState>;
}

/** All that is needed of `<belfry-inbox>`. These names are public, so a script of an earlier release has them too. */
interface Inbox extends HTMLElement {
  client?: PushClient;
  strings?: Partial<Record<keyof typeof pushTexts, unknown>>;
}

const hints = { on: "pushHint", off: "pushHint", denied: "pushDenied", unsupported: "pushUnsupported" } as const;

/** Puts this browser's switch into `place`, and returns the function that brings it up to date. */
export function pushSwitch(place: HTMLElement, inbox: Inbox): () => void {
  const input = h("input", {
    type: "checkbox",
    role: "switch",
    part: "switch",
    "aria-labelledby": "push-label",
    "aria-describedby": "push-hint",
  });
  const label = h("span", { id: "push-label" });
  const hint = h("small", { id: "push-hint", role: "status" });
  const line = h("label", { class: "line quiet", part: "push", hidden: true }, h("span", {}, label, hint), input);
  place.append(line);
  let changing = false;
  let failed = false;
  let readings = 0;

  async function refresh(): Promise<void> {
    const reading = ++readings;
    // A client of an earlier release has no push. Without the gateway, the switch stays as it is.
    const state = await inbox.client?.getPushState?.().catch(() => undefined);
    if (!state || changing || reading !== readings) return;
    const text = (name: keyof typeof pushTexts) => `${inbox.strings?.[name] ?? pushTexts[name]}`;
    line.hidden = false;
    input.checked = state === "on";
    input.disabled = state === "denied" || state === "unsupported";
    hint.className = failed && !input.disabled ? "note" : "";
    setText(label, text("pushHere"));
    setText(hint, text(hint.className ? "pushFailed" : hints[state]));
  }

  // Disabling the switch meanwhile would take the focus from it.
  input.onclick = () => !changing;
  input.onchange = async () => {
    const { client } = inbox;
    const worker = inbox.getAttribute("push-worker") || undefined;
    changing = true;
    input.ariaBusy = "true";
    failed = false;
    await (input.checked ? client?.enablePush({ worker }) : client?.disablePush())?.catch((error) => {
      input.checked = !input.checked;
      // The user has only said no, or not yet.
      if (error.reason === "push_denied") return;
      failed = true;
      if (emit(inbox, "error", { error })) console.warn(error);
    });
    changing = false;
    input.ariaBusy = null;
    await refresh();
  };

  void refresh();
  return refresh;
}
