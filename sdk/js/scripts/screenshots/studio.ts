import { mkdir, writeFile } from "node:fs/promises";
import type { BrowserContextOptions, Page } from "playwright-core";
import { launchChromium, newDevice, statusOf } from "../../test/support/browser.js";
import { eventually } from "../../test/support/eventually.js";
import { startGateway } from "../../test/support/gateway.js";
import { startProxy, startSite } from "../../test/support/servers.js";

export const [gateway, site, browser] = await Promise.all([
  startGateway({ command: "dev" }),
  startSite(),
  launchChromium(),
]);
export const proxy = await startProxy(gateway.url);
export const stop = () => Promise.all([browser.close(), gateway.stop(), site.stop(), proxy.stop()]);

const folder = new URL("../../screenshots/", import.meta.url);
await mkdir(folder, { recursive: true });
export const save = (name: string, picture: Buffer) => writeFile(new URL(`${name}.png`, folder), picture);

export const ago = (minutes: number) => new Date(Date.now() - minutes * 60_000).toISOString();

export const snippet = (user: string, attributes = "") => `<script src="${proxy.url}/sdk/belfry.js"></script>
  <belfry-inbox token-url="${gateway.url}/dev/token?user=${user}" ${attributes}></belfry-inbox>`;

/** The address of a page with the user's bell. */
export function appOf(user: string, attributes?: string): string {
  site.files.set(
    `/${user}`,
    `<!doctype html><html lang="en"><meta name="viewport" content="width=device-width">
    <meta name="color-scheme" content="light dark"><header style="text-align: end">${snippet(user, attributes)}</header>`,
  );
  return `${site.origin}/${user}`;
}

/** Opens a page on a device of its own, once its element is online. */
export async function visit(url: string, options: BrowserContextOptions): Promise<Page> {
  const device = await newDevice(browser, { locale: "en", ...options });
  const page = await device.newPage();
  await page.goto(url);
  await eventually(() => statusOf(page), "online");
  return page;
}

export const snap = (page: Page) => page.screenshot({ animations: "disabled" });

export async function openPanel(page: Page): Promise<void> {
  await page.locator(".bell").click();
  await page.locator("[aria-busy=false]").waitFor();
  await page.mouse.move(0, 0);
}

/** Lays captioned pictures out side by side. */
export async function contactSheet(pictures: Map<string, Buffer>, columns: number): Promise<Buffer> {
  const page = await browser.newPage();
  const figures = [...pictures].map(
    ([name, picture]) => `<div>${name}<br><img src="data:image/png;base64,${picture.toString("base64")}"></div>`,
  );
  await page.setContent(`<body style="display: inline-grid; grid-template-columns: repeat(${columns}, auto); gap: 12px;
    margin: 0; padding: 12px; background: #889; color: #fff; font: 14px/2 system-ui">${figures.join("")}`);
  const sheet = await page.locator("body").screenshot();
  await page.close();
  return sheet;
}
