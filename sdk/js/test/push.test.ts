// Real Firefox, a real gateway, and between them a push service on loopback. The tests share the browser, so they take turns.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { after, afterEach, beforeEach, test } from "node:test";
import { bundle } from "../scripts/bundle.js";
import { eventually } from "./support/eventually.js";
import { launchFirefox } from "./support/firefox.js";
import { signToken, startGateway } from "./support/gateway.js";
import { exampleIn } from "./support/manual.js";
import { pushSettings, startPushService } from "./support/push-service.js";
import { startSite } from "./support/servers.js";

const [service, site] = await Promise.all([startPushService(), startSite()]);
const [gateway, firefox] = await Promise.all([
  startGateway({ command: "dev", env: pushSettings() }),
  launchFirefox(service.socketUrl),
]);
after(() => Promise.all([firefox.stop(), gateway.stop(), site.stop(), service.stop()]));

site.files.set("/belfry-worker.js", await exampleIn("push.md", "js", gateway.url));

let user: string;
beforeEach(() => {
  user = randomUUID();
});
afterEach(async () => {
  await firefox.closeOtherTabs();
  await visit();
  await firefox.evaluate("client.disablePush()");
  // The visit's own check of the subscription may still be under way.
  await firefox.evaluate(`navigator.locks.request("belfry-push", () => {})`);
  await eventually(() => service.channels.size, 0);
  await expectShown();
  service.answers.length = 0;
});

/** Opens the site as a user, with the element's preferences on show and its client online. */
async function visit(sub = user, tenant = "default"): Promise<void> {
  const inbox = `<belfry-inbox inline view="preferences" token="${signToken({ sub, tenant })}"></belfry-inbox>`;
  site.files.set("/app", `<!doctype html><script src="${gateway.url}/sdk/belfry.js"></script>${inbox}`);
  await firefox.goto(`${site.origin}/app`);
  await firefox.evaluate(`void (window.client = document.querySelector("belfry-inbox").client)`);
  await eventually(() => firefox.evaluate("client.getSnapshot().connection.status"), "online");
}

const leave = () => firefox.goto("about:blank");
const theSwitch = `document.querySelector("belfry-inbox").shadowRoot.querySelector("[part=push]:not([hidden]) input")`;
const expectSwitch = (on: boolean) =>
  eventually(() => firefox.evaluate(`[${theSwitch}.checked, ${theSwitch}.ariaBusy]`), [on, null]);
const expectShown = (...texts: string[]) => eventually(async () => (await firefox.notifications()).sort(), texts);
const push = (event: object) =>
  gateway.publish(user, { body: "b", ...event, escalate: [{ after: "0s", via: "push" }] });

/** The subscriptions that the gateway holds for the user, by the push service's names for them. */
async function subscriptionsOf(name = user, tenant = "default"): Promise<string[]> {
  const held = await gateway.text("GET", `users/export?user=${name}&tenant=${tenant}`);
  return [...held.matchAll(/"endpoint":"[^"]*\/([^"/]+)"/g)].map(([, channel = ""]) => channel);
}

async function enable(options = ""): Promise<void> {
  await visit();
  await firefox.evaluate(`client.enablePush(${options})`);
}

test("with no tab of the site open, Firefox shows a push, and a later item with its key replaces it", async () => {
  user = "42";
  site.files.set("/recipe", await exampleIn("push.md", "html", gateway.url));
  await firefox.goto(`${site.origin}/recipe`);
  await expectSwitch(false);
  await firefox.evaluate(`${theSwitch}.click()`);
  await expectSwitch(true);
  await leave();
  assert.deepEqual(await firefox.tabs(), ["*about:blank"]);

  await push({ title: "Packed <b>", body: "Grüße 📦", key: "order/1" });
  await expectShown("Packed <b>: Grüße 📦");
  await push({ title: "Other" });
  await push({ title: "Shipped", key: "order/1" });
  await expectShown("Other: b", "Shipped: b");

  await visit();
  await expectSwitch(true);
  await firefox.evaluate(`${theSwitch}.click()`);
  await expectSwitch(false);
  await expectShown();
  await eventually(subscriptionsOf, []);
});

test("a click opens the item's page or focuses its tab, follows only web addresses, and is recorded", async () => {
  await enable();
  await leave();
  const page = `${site.origin}/orders/981`;
  for (const [title, url] of [
    ["opens", "/orders/981"],
    ["focuses", page],
    ["leads to the site", "javascript:alert(1)"],
  ]) {
    await firefox.showFirstTab();
    await push({ title, url });
    await expectShown(`${title}: b`);
    await firefox.clickNotification();
    await eventually(firefox.tabs, ["about:blank", `*${page}`]);
    await expectShown();
    await eventually(async () => {
      const { items } = await gateway.call<{ items: { title: string; clicked_at?: string }[] }>(
        "GET",
        `users/history?user=${user}`,
      );
      return [items[0]?.title, !!items[0]?.clicked_at, (await gateway.inbox(user)).counts.unread];
    }, [title, true, 0]);
  }
});

test("logging out ends the subscription, also once the token is refused", async () => {
  await enable();
  await push({ title: "private" });
  await expectShown("private: b");
  await firefox.evaluate(`{
    client.close();
    await new Belfry({ url: "${gateway.url}", getToken: () => "${signToken({ sub: user }, -3600)}" }).disablePush();
  }`);
  await expectShown();
  await eventually(() => service.channels.size, 0);
  await push({ title: "too late" });
  await eventually(() => service.answers, [201, 410]);
  await eventually(subscriptionsOf, []);
});

test("a log-out that was cut short is finished by the next push, which is not shown", async () => {
  await enable();
  await firefox.evaluate(`{
    PushSubscription.prototype.unsubscribe = () => Promise.reject(new Error("cut short"));
    await new Belfry({ url: "${gateway.url}", getToken: () => "" }).disablePush().catch(() => {});
  }`);
  await leave();
  assert.equal(service.channels.size, 1);
  await push({ title: "private" });
  await eventually(() => service.channels.size, 0);
  assert.deepEqual([service.answers, await firefox.notifications()], [[201], []]);
});

test("the user's other tenants join the subscription, and another user's visit ends it", async () => {
  await enable();
  await visit(user, "acme");
  await eventually(() => subscriptionsOf(user, "acme"), [...service.channels.keys()]);
  await visit("someone-else");
  await eventually(() => service.channels.size, 0);
  await expectSwitch(false);
  assert.deepEqual(await subscriptionsOf("someone-else"), []);
});

test("a site's own worker keeps its place, and can take the package's instead", async () => {
  const registrations = `(await navigator.serviceWorker.getRegistrations()).map(({ scope }) => new URL(scope).pathname).sort()`;
  site.files.set("/own.js", await bundle("worker/index.ts", "esm"));
  await visit();
  await firefox.evaluate(`navigator.serviceWorker.register("/own.js", { type: "module" }).then(() => {})`);
  await firefox.evaluate("navigator.serviceWorker.ready.then(() => {})");
  await firefox.evaluate("client.enablePush()");
  assert.deepEqual(await firefox.evaluate(registrations), ["/", "/belfry-push/"]);

  await firefox.evaluate(`client.enablePush({ worker: "/own.js" })`);
  await eventually(() => service.channels.size, 1);
  assert.ok(await firefox.evaluate("!!(await (await navigator.serviceWorker.ready).pushManager.getSubscription())"));
  await push({ title: "once" });
  await expectShown("once: b");
});

test("the playground turns push on and off, with the worker that dev serves", async () => {
  const press = (name: string) =>
    eventually(
      () =>
        firefox.evaluate(`[...document.querySelectorAll("button")].find((b) => b.textContent === "${name}").click()`),
      null,
    );
  await firefox.goto(`${gateway.url}/?user=${user}`);
  await eventually(() => firefox.evaluate(`document.querySelector(".status").textContent`), "online");
  await press("Push");
  await press("Turn on push");
  await eventually(async () => (await subscriptionsOf()).length, 1);
  await push({ title: "to the playground" });
  await expectShown("to the playground: b");
  await press("Turn off push");
  await eventually(() => service.channels.size, 0);
});

test("a subscription that the browser has dropped, and one for a key that has changed, heal", async () => {
  const expectHealed = async (before: string[], title: string) => {
    await eventually(async () => {
      const standing = [...service.channels.keys()];
      const held = await subscriptionsOf();
      return standing.map((channel) => held.includes(channel) && !before.includes(channel));
    }, [true]);
    await push({ title, key: "one" });
    await expectShown(`${title}: b`);
  };
  await enable();
  const first = await subscriptionsOf();
  await firefox.evaluate(`{
    const worker = await navigator.serviceWorker.getRegistration("/belfry-push/");
    await (await worker.pushManager.getSubscription()).unsubscribe();
  }`);
  await visit();
  await expectHealed(first, "renewed");

  // The tab stays open, and reconnects to a gateway with another key.
  const second = await subscriptionsOf();
  await gateway.restart(pushSettings());
  await expectHealed(second, "rekeyed");
});
