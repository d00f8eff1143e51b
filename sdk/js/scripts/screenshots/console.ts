// Writes each view of the console, wide and narrow, light and dark, to screenshots/ for a person to look at, and the
// README's picture to docs/images. Arguments pick the views whose names contain one of them.
import { writeFile } from "node:fs/promises";
import type { BrowserContextOptions, Page } from "playwright-core";
import type { components } from "../../src/schema.js";
import { newDevice } from "../../test/support/browser.js";
import { show, signIn, viewsOf } from "../../test/support/console.js";
import { keys, startShop, tellStory } from "../../test/support/shop.js";
import { browser, contactSheet, gateway, save, stop } from "./studio.js";

const parts = process.argv.slice(2);
const wanted = (name: string) => !parts.length || parts.some((part) => name.includes(part));

const shop = await startShop();

async function open(options: BrowserContextOptions, url = shop.url): Promise<Page> {
  const page = await (await newDevice(browser, { locale: "en-GB", ...options })).newPage();
  // A gateway that has just started has no hour to draw, so the charts get made-up figures.
  await page.route("**/v1/stats", async (route) => {
    const stats = await shop.call<components["schemas"]["Stats"]>("GET", "stats");
    const minutes = stats.minutes.map(({ at }, minute) => ({
      at,
      events: Math.round(900 + 400 * Math.sin(minute / 9) + ((minute ** 2 * 7919) % 330)),
      connections: Math.round(3100 + minute * 14 + 260 * Math.sin(minute / 6)),
    }));
    await route.fulfill({ json: { ...stats, minutes } });
  });
  await page.goto(`${url}/console/`);
  return page;
}

const snap = (page: Page, fullPage = false) => page.screenshot({ animations: "disabled", fullPage });

try {
  const views = Object.entries(viewsOf(await tellStory(shop))).filter(([name]) => wanted(name));
  for (const [size, viewport, columns, perSheet] of [
    ["wide", { width: 1280, height: 760 }, 2, 8],
    ["narrow", { width: 375, height: 760 }, 8, 8],
  ] as const) {
    for (const colorScheme of ["light", "dark"] as const) {
      const pictures = new Map<string, Buffer>();
      const page = await open({ viewport, colorScheme });
      if (wanted("sign-in")) pictures.set("sign-in", await snap(await open({ viewport, colorScheme }, gateway.url)));
      await signIn(page, keys.all);
      for (const [name, [address, button]] of views) {
        await show(page, address);
        if (button) await page.getByRole("button", { name: button, exact: true }).click();
        pictures.set(name, await snap(page, !button));
        if (button) await page.keyboard.press("Escape");
      }
      for (const [name, picture] of pictures) await save(`console-${name}-${size}-${colorScheme}`, picture);
      for (let sheet = 0; sheet * perSheet < pictures.size; sheet++) {
        const some = new Map([...pictures].slice(sheet * perSheet, (sheet + 1) * perSheet));
        await save(`console-sheet-${size}-${colorScheme}-${sheet + 1}`, await contactSheet(some, columns));
      }
    }
  }
  if (wanted("readme")) {
    const page = await open({ viewport: { width: 1320, height: 858 }, deviceScaleFactor: 1.25 });
    await signIn(page, keys.all);
    await show(page, "user?tenant=acme&user=ana");
    await writeFile(new URL("../../../../docs/images/console.png", import.meta.url), await snap(page));
  }
} finally {
  await Promise.all([stop(), shop.stop()]);
}
