import { test } from "node:test";
import puppeteer from "puppeteer-core";
import { launchChromium } from "./support/browser.js";
import { patience } from "./support/eventually.js";
import { findFirefox, offlinePrefs } from "./support/firefox.js";
import { type Driver, walkMainPath } from "./support/main-path.js";

const drive = (page: Omit<Driver, "click"> & { mouse: Pick<Driver, "click"> }): Driver => ({
  goto: (url) => page.goto(url),
  evaluate: (expression) => page.evaluate(expression),
  click: (x, y) => page.mouse.click(x, y),
});

test("the main path works in Chromium", async (t) => {
  const browser = await launchChromium();
  t.after(() => browser.close());
  await walkMainPath(t, drive(await browser.newPage()));
});

test("the main path works in Firefox", async (t) => {
  const browser = await puppeteer.launch({
    browser: "firefox",
    executablePath: findFirefox(),
    timeout: 2 * patience,
    extraPrefsFirefox: offlinePrefs,
  });
  t.after(() => browser.close());
  await walkMainPath(t, drive(await browser.newPage()));
});
