// The element's preferences on a gateway that has push and e-mail. Chromium never gets as far as subscribing,
// which it could do only with its vendor's service: push.test.ts does that in Firefox.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import type { Page } from "playwright-core";
import { expectText, setUp } from "./support/browser.js";
import { expectSwitches, storedPreferences, toggle } from "./support/preferences.js";

const { gateway, site, scene } = await setUp({ command: "dev" });

const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true }).first();
const { expectPreferred } = storedPreferences(gateway);

const pushSwitch = (page: Page) => toggle(page, "Push in this browser");
const failureOfEnabling = (page: Page) =>
  page.evaluate(() =>
    document
      .querySelector("belfry-inbox")
      ?.client?.enablePush()
      .catch(({ reason }) => reason),
  );
const settingsPage = 'inline view="preferences"';

describe("the preferences view", { concurrency: 2 }, () => {
  test("offers each configured channel, and quiet hours in the device's zone", async (t) => {
    const { openInbox, user } = await scene(t, undefined, { timezoneId: "Europe/Berlin" });
    const page = await openInbox("open");
    await button(page, "Preferences").click();
    await toggle(page, "Invitations: Email").press("Space");
    await toggle(page, "Comments: Inbox").press("Space");
    await expectSwitches(page, "0 0! 0! 1 1 0 1 1 1 1! 1! 1! 1 1 1");
    await expectPreferred(user, "categories", { comments: { inbox: false }, invitations: { email: false } });
    await page.getByText("Quiet hours").click();
    await expectPreferred(user, "time_zone", "Europe/Berlin");
    await page.getByLabel("From").fill("21:30");
    await page.getByLabel("Time zone").selectOption("America/New_York");
    await expectPreferred(user, "time_zone", "America/New_York");
    await expectPreferred(user, "quiet_hours", { from: "21:30", to: "07:00" });
    await button(page, "Back").press("Enter");
    await page.getByText("No notifications yet").waitFor();
    assert.equal(await page.locator("[part=settings]:focus").count(), 1);
  });

  test("says that the browser blocks notifications, or has no push, in the page's words if it has them", async (t) => {
    const { openInbox, device } = await scene(t);
    // An empty grant refuses every permission.
    await device.grantPermissions([]);
    const page = await openInbox(settingsPage);
    await page.getByText("Blocked. Allow notifications").waitFor();
    assert.ok(await pushSwitch(page).isDisabled());
    assert.equal(await failureOfEnabling(page), "push_denied");

    // As in a tab on an iPhone.
    await page.evaluate("delete window.PushManager; delete window.Notification");
    await page
      .locator("belfry-inbox")
      .evaluate((inbox) => Object.assign(inbox, { strings: { pushUnsupported: "Geht nicht" } }));
    await expectText(page, "#push-hint", ["Geht nicht"]);
    assert.ok(await pushSwitch(page).isDisabled());
    assert.equal(await failureOfEnabling(page), "push_unsupported");
    await page.evaluate(() => document.querySelector("belfry-inbox")?.client?.disablePush());
  });

  test("turns the switch back, and names the file, if the site has no worker", async (t) => {
    const { openInbox, device } = await scene(t);
    await device.grantPermissions(["notifications"]);
    site.routes.set("/missing.js", (_, reply) => reply.writeHead(404).end());
    const page = await openInbox(`${settingsPage} push-worker="/missing.js"`);
    const complaint = page.waitForEvent("console", (message) => message.type() === "warning");
    await pushSwitch(page).click();
    await expectText(page, "#push-hint", ["That didn’t work. Try again."]);
    assert.ok(!(await pushSwitch(page).isChecked()));
    assert.match((await complaint).text(), /missing\.js/);
  });

  test("fetches the push code only when it is needed, and again after a failure", async (t) => {
    const { openInbox, proxy } = await scene(t);
    const page = await openInbox("open");
    await page.getByText("No notifications yet").waitFor();
    assert.deepEqual(
      proxy.requests.filter((request) => request.includes("push")),
      [],
    );
    proxy.faults.refused = /belfry-push/;
    assert.equal(await failureOfEnabling(page), "push_failed");
    proxy.faults.refused = undefined;
    await button(page, "Preferences").click();
    await pushSwitch(page).waitFor();
  });
});
