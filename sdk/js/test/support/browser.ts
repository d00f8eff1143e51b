import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, type TestContext } from "node:test";
import { type Browser, type BrowserContext, type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { lingering } from "../../src/element/dom.js";
import type {} from "../../src/element/index.js";
import type * as sdk from "../../src/index.js";
import { eventually, patience } from "./eventually.js";
import { type GatewayOptions, signToken, startGateway } from "./gateway.js";
import { startProxy, startSite } from "./servers.js";

declare global {
  var Belfry: typeof sdk.Belfry;
  var client: sdk.Belfry;
  /** The title of each `notification` event, with " (replayed)" where it was. */
  var heard: string[];
  var frameKinds: string[];
  var user: string;
  /** Toasts and Undo stay until a test sets this, however slow the machine is. */
  var timeIsUp: boolean;
  function sign(user: string, seconds?: number): Promise<string>;
}

/** Finds a browser by its variable, on PATH, or among a Mac's applications. */
export function findBrowser(variable: string, names: string[], applications: string[]): string {
  const candidates = [
    ...(process.env.PATH ?? "").split(delimiter).flatMap((directory) => names.map((name) => join(directory, name))),
    ...applications.map((name) => `/Applications/${name}.app/Contents/MacOS/${name}`),
  ];
  const path = process.env[variable] || candidates.find((candidate) => existsSync(candidate));
  assert.ok(path, `${names[0]} is missing: run \`make tools\`, or set ${variable}`);
  return path;
}

export function launchChromium(): Promise<Browser> {
  const names = ["chromium", "chromium-browser", "google-chrome"];
  return chromium.launch({
    executablePath: findBrowser("BELFRY_TEST_CHROMIUM_BIN", names, ["Chromium", "Google Chrome"]),
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--disable-background-networking",
      "--disable-component-update",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  });
}

/** A browser profile of its own, as on another device. */
export async function newDevice(browser: Browser, options?: BrowserContextOptions): Promise<BrowserContext> {
  const device = await browser.newContext(options);
  device.setDefaultTimeout(patience);
  // tsx wraps named functions in this helper, also those that are sent to the page.
  await device.addInitScript("globalThis.__name = (named) => named");
  await device.exposeFunction("sign", (sub: string, seconds?: number) => signToken({ sub }, seconds));
  return device;
}

/** Starts what a file's tests share. Each test then sets a scene: a user, a proxy and a device of its own. */
export async function setUp(gatewayOptions?: GatewayOptions) {
  const [gateway, site, browser] = await Promise.all([startGateway(gatewayOptions), startSite(), launchChromium()]);
  after(() => Promise.all([browser.close(), gateway.stop(), site.stop()]));

  async function scene(t: TestContext, user: string = randomUUID(), options?: BrowserContextOptions) {
    const [proxy, device] = await Promise.all([startProxy(gateway.url), newDevice(browser, options)]);
    await device.addInitScript((lingering) => {
      const real = setInterval;
      const held = (tick: () => void, wait: number) =>
        wait === lingering ? real(() => globalThis.timeIsUp && tick(), 50) : real(tick, wait);
      Object.assign(globalThis, { setInterval: held });
    }, lingering);
    const uncaught: Error[] = [];
    device.on("weberror", (error) => uncaught.push(error.error()));
    t.after(async () => {
      await device.close();
      proxy.stop();
      assert.deepEqual(uncaught, []);
    });

    async function open(html: string, head = ""): Promise<Page> {
      const path = `/${randomUUID()}`;
      site.files.set(path, `<!doctype html><html lang="en">${head}<body>${html}`);
      const page = await device.newPage();
      await page.goto(site.origin + path);
      return page;
    }

    /** Opens a tab whose global `client` is connecting through the proxy. */
    async function openClient(options: Partial<sdk.Options> = {}, tokenSeconds?: number): Promise<Page> {
      const page = await open(`<script src="${gateway.url}/sdk/belfry.js"></script>`);
      await page.evaluate(
        ({ options, user, tokenSeconds }) => {
          Object.assign(globalThis, { user, heard: [], frameKinds: [] });
          globalThis.client = new Belfry({ ...options, getToken: () => sign(globalThis.user, tokenSeconds) });
          client.on("notification", ({ title }, { replayed }) => heard.push(title + (replayed ? " (replayed)" : "")));
          client.on("frame", ({ kind }) => frameKinds.push(kind));
          client.subscribe(() => {});
          client.connect();
        },
        { options: { url: proxy.url, ...options }, user, tokenSeconds },
      );
      return page;
    }

    const publish = (...events: (string | object)[]) => gateway.publish(user, ...events);
    /** Opens a page with the element, which is online when this returns. `page` may put other markup around it. */
    async function openInbox(attributes = "", page = (inbox: string) => inbox): Promise<Page> {
      const token = attributes.includes("token-url") ? "" : `token="${signToken({ sub: user })}"`;
      const tab = await open(
        `<script src="${proxy.url}/sdk/belfry.js"></script>${page(`<belfry-inbox ${token} ${attributes}></belfry-inbox>`)}`,
        "<title>An app</title>",
      );
      await eventually(() => statusOf(tab), "online");
      return tab;
    }

    return { user, proxy, device, open, openClient, openInbox, publish };
  }

  return { gateway, site, scene };
}

export const statusOf = (page: Page) =>
  page.evaluate(() => document.querySelector("belfry-inbox")?.client?.getSnapshot().connection.status);

export const expectText = (page: Page, selector: string, texts: string[]) =>
  eventually(() => page.locator(selector).allTextContents(), texts);

export const expectRows = (page: Page, titles: string[]) => expectText(page, ".item .title", titles);

export const snapshotOf = (page: Page) => page.evaluate(() => client.getSnapshot());

export const expectStatus = (page: Page, status: sdk.Connection["status"]) =>
  eventually(async () => (await snapshotOf(page)).connection.status, status);

export const expectTitles = (page: Page, titles: string[]) =>
  eventually(async () => (await snapshotOf(page)).items.map((item) => item.title), titles);
