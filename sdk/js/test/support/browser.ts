import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, type TestContext } from "node:test";
import { type Browser, type BrowserContext, type BrowserContextOptions, chromium, type Page } from "playwright-core";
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
  function sign(user: string, seconds?: number): Promise<string>;
}

export function launchChromium(): Promise<Browser> {
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const candidates = [
    ...(process.env.PATH ?? "").split(delimiter).flatMap((directory) => names.map((name) => join(directory, name))),
    ...["Chromium", "Google Chrome"].map((name) => `/Applications/${name}.app/Contents/MacOS/${name}`),
  ];
  const executablePath = process.env.BELFRY_TEST_CHROMIUM_BIN || candidates.find((path) => existsSync(path));
  assert.ok(executablePath, "Chromium is missing: run `make tools`, or set BELFRY_TEST_CHROMIUM_BIN");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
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

  async function scene(t: TestContext, user: string = randomUUID()) {
    const [proxy, device] = await Promise.all([startProxy(gateway.url), newDevice(browser)]);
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
    return { user, proxy, device, open, openClient, publish };
  }

  return { gateway, site, scene };
}

export const snapshotOf = (page: Page) => page.evaluate(() => client.getSnapshot());

export const expectStatus = (page: Page, status: sdk.Connection["status"]) =>
  eventually(async () => (await snapshotOf(page)).connection.status, status);

export const expectTitles = (page: Page, titles: string[]) =>
  eventually(async () => (await snapshotOf(page)).items.map((item) => item.title), titles);
