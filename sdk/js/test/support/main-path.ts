import { randomUUID } from "node:crypto";
import type { TestContext } from "node:test";
import { eventually } from "./eventually.js";
import { invitation, signToken, startGateway } from "./gateway.js";
import { startProxy, startSite } from "./servers.js";

/** The little that the main path needs from a browser, whichever library drives it. */
export interface Driver {
  goto(url: string): Promise<unknown>;
  evaluate(expression: string): Promise<unknown>;
  click(x: number, y: number): Promise<unknown>;
}

const inbox = 'document.querySelector("belfry-inbox")';

/** Connects, shows a toast, opens the panel, chooses, snoozes, sets a preference, resumes after an outage, and follows an item's link. */
export async function walkMainPath(t: TestContext, browser: Driver): Promise<void> {
  const [gateway, site] = await Promise.all([startGateway(), startSite()]);
  const proxy = await startProxy(gateway.url);
  t.after(() => Promise.all([gateway.stop(), site.stop(), proxy.stop()]));
  const user = randomUUID();
  const all = (selector: string) => `[...${inbox}.shadowRoot.querySelectorAll(${JSON.stringify(selector)})]`;
  const expect = (expression: string, value: unknown) => eventually(() => browser.evaluate(expression), value);
  const expectShown = (selector: string, texts: string[]) =>
    expect(`${all(selector)}.filter((part) => part.offsetWidth).map((part) => part.textContent)`, texts);
  const connection = `${inbox}.client.getSnapshot().connection`;
  async function click(selector: string): Promise<void> {
    const centre = `${all(selector)}.map((part) => part.getBoundingClientRect())
      .map(({ x, y, width, height }) => [x + width / 2, y + height / 2].map(Math.round))[0]`;
    await browser.click(...((await browser.evaluate(centre)) as [number, number]));
  }

  site.files.set("/token", signToken({ sub: user }));
  site.files.set(
    "/",
    `<!doctype html><script src="${proxy.url}/sdk/belfry.js"></script><belfry-inbox token-url="/token"></belfry-inbox>`,
  );
  await browser.goto(`${site.origin}/`);
  await expect(`${connection}.transport`, "websocket");

  await gateway.publish(user, "news");
  await expectShown(".toast .title", ["news"]);
  await expectShown(".badge", ["1"]);

  await click(".bell");
  await expectShown(".item .title", ["news"]);
  await click(".item .title");
  await eventually(async () => (await gateway.inbox(user)).counts.unread, 0);

  await gateway.publish(user, invitation);
  await expectShown(".action", ["Accept", "Decline"]);
  await click(".action");
  await expectShown(".outcome", ["Accepted"]);
  await click("[part=more]");
  await click(".for-clock");
  await eventually(async () => (await gateway.inbox(user, "&status=snoozed")).items[0]?.chosen, "accept");
  await click("[part=settings]");
  await expect(`${all("td :checked")}.length`, 5);
  await click("td input");
  await expect(`${inbox}.client.preferences.getSnapshot().value.categories.comments?.inbox`, false);
  await click("#back");

  proxy.faults.refused = /./;
  proxy.dropAll();
  await expect(`${connection}.status`, "offline");
  await gateway.publish(user, { title: "missed", url: "/orders/1" });
  proxy.faults.refused = undefined;
  await expect(`${connection}.status`, "online");
  await expectShown(".item .title", ["missed", "news"]);

  await click(".item a[href]");
  await expect("[location.pathname, document.readyState]", ["/orders/1", "complete"]);
  await eventually(async () => (await gateway.inbox(user)).counts.unread, 0);
}
