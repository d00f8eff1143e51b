// Belfry's part of a service worker: it shows each push message, and opens the item's page on a click.
// This is the package's `/worker`, and the gateway's /sdk/belfry-worker.js.
import { readEnrolment } from "../push/enrolment.js";
import type { WorkerScope } from "./scope.js";

/** What the gateway sends. */
interface Message {
  id: string;
  title: string;
  body?: string;
  url?: string;
  icon?: string;
  /** The same for the items of one inbox that have one key. */
  tag: string;
  timestamp: number;
  /** The token that records a click. */
  click?: string;
  /** Its `public_url`, if it has one. */
  gateway?: string;
}

const worker = globalThis as unknown as WorkerScope;

/** The address, if it is a web page's. A relative one is taken from the site's root. */
function webAddress(url: string | undefined): string | undefined {
  try {
    const address = url ? new URL(url, worker.location.origin) : undefined;
    return address && /^https?:$/.test(address.protocol) ? address.href : undefined;
  } catch {
    return undefined;
  }
}

/** A site's own worker may get other messages too. */
function messageIn(text = ""): Message | undefined {
  try {
    const message = JSON.parse(text);
    return message.id && message.tag && message.title ? message : undefined;
  } catch {
    return undefined;
  }
}

async function show(arrived: Message): Promise<void> {
  // The user has logged out, but the page left before it could end the subscription.
  if ((await readEnrolment().catch(() => undefined))?.user === "") {
    return void (await (await worker.registration.pushManager.getSubscription())?.unsubscribe());
  }
  const [shown] = await worker.registration.getNotifications({ tag: arrived.tag }).catch(() => []);
  const earlier: Message | undefined = shown?.data?.belfry;
  // A repeat, or one that was overtaken on its way, alerts nobody. But a browser wants a notification for each push.
  const message = earlier && earlier.id >= arrived.id ? earlier : arrived;
  const { title, body, icon, tag, timestamp } = message;
  const options = {
    body,
    tag,
    timestamp,
    icon: webAddress(icon),
    renotify: message === arrived,
    data: { belfry: message },
  };
  await worker.registration.showNotification(title, options);
}

let showing: Promise<unknown> = Promise.resolve();

/** Each message must see what the one before it has shown. */
function showInTurn(message: Message): Promise<void> {
  const turn = showing.then(() => show(message));
  showing = turn.catch(() => {});
  return turn;
}

/** Focuses a tab that shows the page, or else opens one. An item without a page leads to the site. */
async function open(url: string | undefined): Promise<void> {
  const tabs = await worker.clients.matchAll({ type: "window", includeUncontrolled: true });
  const tab = tabs.find((tab) => tab.frameType !== "nested" && (!url || tab.url === url));
  await (tab ? tab.focus() : worker.clients.openWindow(url ?? "/"));
}

/** A subscription that a backend brought over has no enrolment, and an enrolment's address may be out of date. */
async function recordClick({ click: token, gateway }: Message): Promise<void> {
  const addresses = [(await readEnrolment())?.clickUrl, gateway && `${gateway.replace(/\/$/, "")}/v1/push/click`];
  for (const address of addresses) {
    // The body goes as plain text, which needs no preflight.
    const sent = token && address && fetch(address, { method: "POST", body: JSON.stringify({ token }) });
    if (sent && (await sent.catch(() => undefined))?.ok) return;
  }
}

// Elsewhere, as during server rendering, importing this does nothing.
if (worker.registration) {
  worker.addEventListener("push", (event) => {
    const message = messageIn(event.data?.text());
    if (message) event.waitUntil(showInTurn(message));
  });
  worker.addEventListener("notificationclick", (event) => {
    const message: Message | undefined = event.notification.data?.belfry;
    if (!message) return;
    event.notification.close();
    event.waitUntil(open(webAddress(message.url)));
    event.waitUntil(recordClick(message));
  });
}
