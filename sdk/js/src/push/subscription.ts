// The page's side of Web Push: this browser's subscription, kept in step with the gateway.
import type { Api } from "../api.js";
import type { PushState } from "../types.js";
import { type Enrolment, readEnrolment, writeEnrolment } from "./enrolment.js";

/** A page may load this module from a gateway that is newer than its client, so it relies on no more than these. */
type Gateway = Pick<Api, "url" | "call" | "list">;

/** Whose inbox a client has, and the endpoint that it has last given to the gateway. */
interface Owner {
  user: string;
  endpoint?: string;
}

const owners = new WeakMap<Gateway, Owner>();

const supported = () => globalThis.PushManager && navigator.serviceWorker;

/** The first look at a user ends the subscription that another has left behind in this browser. */
async function ownerOf(gateway: Gateway): Promise<Owner> {
  const owner = owners.get(gateway) ?? (await gateway.list({ limit: 1 }));
  if (!owners.has(gateway) && (await readEnrolment())?.user !== owner.user) await disable(gateway);
  owners.set(gateway, owner);
  return owner;
}

/** The enrolment, if it is of this client's user, in whichever tenant. */
async function enrolmentFor(gateway: Gateway): Promise<Enrolment | undefined> {
  const enrolment = await readEnrolment();
  if (enrolment && enrolment.user === (await ownerOf(gateway)).user) return enrolment;
}

const findWorker = async (test: (registration: ServiceWorkerRegistration) => boolean) =>
  (await navigator.serviceWorker.getRegistrations()).find(test);

/** Uses the site's registration of the script, if it has one. A scope of our own displaces no other worker. */
async function register(script: string): Promise<string> {
  const url = new URL(script, document.baseURI).href;
  const own = await findWorker((registration) => registration.active?.scriptURL === url);
  if (own) return own.scope;
  const { installing, scope } = await navigator.serviceWorker.register(url, {
    scope: new URL("belfry-push/", url).href,
  });
  // A worker cannot subscribe before it is active.
  while (installing?.state.startsWith("install"))
    await new Promise((resolve) => installing.addEventListener("statechange", resolve));
  return scope;
}

/** The browser's part is enough, as the push service then refuses the gateway. So no token is waited for. */
async function end(gateway: Gateway, subscription?: PushSubscription | null): Promise<void> {
  if (!subscription) return;
  gateway.call(gateway.url("push/subscriptions"), "", { endpoint: subscription.endpoint }, "DELETE").catch(() => {});
  await subscription.unsubscribe();
}

/** Mends what has changed: the gateway's key, the browser's subscription, or the user. One tab does so at a time. */
export function heal(gateway: Gateway): Promise<unknown> {
  return navigator.locks.request("belfry-push", async () => {
    const enrolment = await enrolmentFor(gateway);
    if (!enrolment) return;
    const manager = (await findWorker((registration) => registration.scope === enrolment.scope))?.pushManager;
    if (!manager) return disable(gateway);
    const { public_key: key } = await gateway.call<{ public_key: string }>(gateway.url("push/key"), "public_key");
    const subscribe = () => manager.subscribe({ userVisibleOnly: true, applicationServerKey: key });
    const subscription = await subscribe().catch(async (error) => {
      // That is how a browser says that its subscription has another key.
      if (error.name !== "InvalidStateError") throw error;
      await end(gateway, await manager.getSubscription());
      return subscribe();
    });
    // Logging out does not wait for the lock.
    if (!(await readEnrolment())?.user) return end(gateway, subscription);
    const owner = await ownerOf(gateway);
    if (owner.endpoint !== subscription.endpoint)
      await gateway.call(gateway.url("push/subscriptions"), "", subscription);
    owner.endpoint = subscription.endpoint;
  });
}

/** Resolves to what is in the way, if the browser is. */
export async function enable(gateway: Gateway, script = "/belfry-worker.js"): Promise<PushState | undefined> {
  if (!supported()) return "unsupported";
  if (Notification.permission !== "granted") return "denied";
  const scope = await register(script);
  const { user } = await ownerOf(gateway);
  const isNew = (await enrolmentFor(gateway))?.scope !== scope;
  if (isNew) await disable(gateway);
  await writeEnrolment({ clickUrl: gateway.url("push/click", { tenant: "", user: "" }).href, scope, user });
  await heal(gateway).catch(async (error) => {
    if (isNew) await disable(gateway);
    throw error;
  });
}

export async function disable(gateway: Gateway): Promise<void> {
  const enrolment = supported() && (await readEnrolment());
  if (!enrolment) return;
  await writeEnrolment({ ...enrolment, user: "" });
  const registration = await findWorker((registration) => registration.scope === enrolment.scope);
  await end(gateway, await registration?.pushManager.getSubscription());
  await writeEnrolment();
  // They are not for the next person at this browser to read.
  for (const shown of (await registration?.getNotifications()) ?? []) if (shown.data?.belfry) shown.close();
}

export async function state(gateway: Gateway): Promise<PushState> {
  if (!supported()) return "unsupported";
  if (Notification.permission === "denied") return "denied";
  return Notification.permission === "granted" && (await enrolmentFor(gateway)) ? "on" : "off";
}
