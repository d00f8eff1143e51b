import assert from "node:assert/strict";
import { describe, test } from "node:test";
import type { Page } from "playwright-core";
import { parseTabs } from "../src/element/tabs.js";
import { snoozeTimes } from "../src/element/time.js";
import { expectRows, expectText, setUp, statusOf } from "./support/browser.js";
import { eventually } from "./support/eventually.js";
import { numbered } from "./support/gateway.js";
import { expectSwitches, storedPreferences, toggle } from "./support/preferences.js";

const { gateway, scene } = await setUp();

const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true }).first();
const showTab = (page: Page, name: string) => page.getByRole("tab", { name }).click();
const { preferencesOf, expectPreferred } = storedPreferences(gateway);

async function pick(page: Page, entry: string): Promise<void> {
  await button(page, "Snooze or mute").press("Enter");
  await page.getByRole("menuitem", { name: entry }).press("Enter");
}

test("tomorrow and next week are mornings, and never the same one", () => {
  const days = (day: number) =>
    snoozeTimes.slice(1).map(([, timeFrom]) => {
      const time = timeFrom(new Date(2027, 2, day, 23, 30));
      return `${time.getDate()} ${time.getHours()}`;
    });
  // A Monday, a Saturday and a Sunday.
  assert.deepEqual([15, 20, 21].map(days), [
    ["16 9", "22 9"],
    ["21 9", "22 9"],
    ["22 9", "29 9"],
  ]);
});

test("tabs may be written with commas, with spaces or as JSON", () => {
  for (const option of ["a,b", " a, b, ", "a  b", ' ["a", {"category": "b"}]', ["a", "b"]]) {
    assert.deepEqual(parseTabs(option), [{ category: "a" }, { category: "b" }]);
  }
});

describe("quieting down", { concurrency: 2 }, () => {
  test("snoozes by keyboard, lists what is snoozed, and takes a snooze back", async (t) => {
    const { openInbox, publish, user } = await scene(t, undefined, { timezoneId: "Asia/Tokyo", locale: "en" });
    await publish("one", "two");
    const page = await openInbox("open");
    const snoozed = async () => (await gateway.inbox(user, "&status=snoozed")).items;
    await button(page, "Snooze or mute").press("Enter");
    await page.keyboard.press("Escape");
    assert.equal(await page.locator("[part=more][aria-expanded=false]:focus").count(), 1);
    for (const key of ["Enter", "ArrowUp", "ArrowUp", "Enter"]) await page.keyboard.press(key);
    await expectText(page, ".summary:focus .title", ["one"]);
    await page.getByText(/^Snoozed until \w+ 9:00/).waitFor();
    await eventually(async () => (await snoozed()).map((item) => new Date(`${item.snoozed_until}`).getUTCHours()), [0]);

    await pick(page, "Snooze for an hour");
    await eventually(async () => (await snoozed()).length, 2);
    await page.keyboard.press("Control+z");
    await expectRows(page, ["one"]);
    await showTab(page, "Snoozed");
    await expectRows(page, ["two"]);
    assert.match(await page.locator("[part=snoozed]").innerText(), /^Until \w+ 9:00/);
    await button(page, "Move to inbox").click();
    await page.getByText("Nothing is snoozed").waitFor();
    await eventually(snoozed, []);
  });

  test("toasts a snoozed item when it returns", async (t) => {
    const { openInbox, publish, user } = await scene(t);
    await publish("later");
    const page = await openInbox();
    const id = `${(await gateway.inbox(user)).items[0]?.id}`;
    // The time passes in the page, so a stalled machine gets another try.
    const snooze = (id: string) =>
      document.querySelector("belfry-inbox")?.client?.snooze(id, new Date(Date.now() + 1500));
    await eventually(() => page.evaluate(snooze, id), undefined);
    await expectText(page, ".toast .title", ["later"]);
    await expectText(page, ".badge", ["1"]);
  });

  test("mutes a category or a topic from the menu, after which their items alert nobody", async (t) => {
    const { openInbox, publish, user } = await scene(t);
    const topic = `project/${user}`;
    await gateway.call("POST", `topics/members?topic=${topic}`, { add: [user] });
    await publish({ title: "first", category: "comments", users: undefined, topic });
    const page = await openInbox("open");
    await page.locator("belfry-inbox").evaluate((inbox, topic) => {
      globalThis.heard = [];
      inbox.addEventListener("belfry-notification", (event) => heard.push((event as CustomEvent).detail.item.title));
      Object.assign(inbox, { strings: { topic: { [topic]: "<b>$&</b>" }, mute: "No more {name}" } });
    }, topic);
    await pick(page, "No more Comments");
    await expectPreferred(user, "categories", { comments: { inbox: false } });
    await button(page, "Undo").click();
    await expectPreferred(user, "categories", {});
    await pick(page, "No more <b>$&</b>");
    await expectPreferred(user, "topics", { [topic]: { inbox: false } });

    await page.keyboard.press("Escape");
    await publish({ title: "muted", users: undefined, topic });
    await eventually(async () => (await gateway.inbox(user, "&status=archived")).items.length, 1);
    await publish({ title: "required", category: "security" });
    await expectText(page, ".toast .title", ["required"]);
    await expectText(page, ".badge", ["2"]);
    assert.deepEqual(await page.evaluate(() => heard), ["required"]);

    await page.locator(".bell").click();
    await button(page, "Snooze or mute").click();
    assert.equal(await page.getByRole("menuitem").count(), 3);
    await showTab(page, "Archived");
    await expectText(page, "[part=muted]", ["Muted"]);
    await button(page, "Preferences").click();
    await button(page, "Unmute “<b>$&</b>”").click();
    await expectPreferred(user, "topics", {});
  });

  test("offers to mute only a category that preferences can name", async (t) => {
    const { openInbox, publish, user } = await scene(t);
    const longest = "é".repeat(64);
    await publish(...["*", `${longest}x`, longest].map((category) => ({ category })));
    const page = await openInbox("open");
    await pick(page, "Mute");
    await expectPreferred(user, "categories", { [longest]: { inbox: false } });
    for (const row of [1, 2]) {
      await page.locator("[part=more]").nth(row).press("Enter");
      assert.equal(await page.getByRole("menuitem").count(), 3);
      await page.keyboard.press("Escape");
    }
  });

  test("marks as seen, under a category's tab, only the items that it shows", async (t) => {
    const { openInbox, publish, user } = await scene(t);
    const page = await openInbox('open tabs="mentions"');
    const expectSeen = (seen: boolean[]) =>
      eventually(async () => (await gateway.inbox(user)).items.map((item) => item.seen), seen);
    await showTab(page, "Mentions");
    await publish({ category: "comments" }, { category: "mentions" });
    await expectSeen([true, false]);
    await showTab(page, "All");
    await expectSeen([true, true]);
  });

  test("closes the menu of an item that is replaced, and keeps the focus in the panel", async (t) => {
    const { openInbox, publish } = await scene(t);
    await publish({ title: "old", key: "k" });
    const page = await openInbox("inline");
    await button(page, "Snooze or mute").click();
    await page.getByRole("menu").waitFor();
    await publish({ title: "new", key: "k" });
    await expectRows(page, ["new"]);
    assert.deepEqual([await page.getByRole("menu").count(), await page.locator("#panel:focus-within").count()], [0, 1]);
  });

  test("shows preferences, right on a device that was offline, and takes back what cannot be saved", async (t) => {
    const { openInbox, proxy, publish, user } = await scene(t);
    await publish("unseen");
    const page = await openInbox('inline view="preferences"');
    await expectText(page, "[scope=row] bdi", [
      "Comments",
      "Invitations",
      "Mentions",
      "Security alerts",
      "Everything else",
    ]);
    await expectSwitches(page, "1 1 1 1! 1");
    assert.equal(await page.getByText("Quiet hours").count(), 0);
    await toggle(page, "Everything else: Inbox").press("Space");
    await eventually(async () => (await preferencesOf(user)).categories["*"], { inbox: false });
    await expectSwitches(page, "1 1 1 1! 0");
    assert.equal(await page.locator("input:focus").count(), 1);

    await page.evaluate(() => document.querySelector("belfry-inbox")?.client?.pause());
    await gateway.call("PATCH", `inbox/preferences?user=${user}`, { categories: { mentions: null } });
    await page.evaluate(() => document.querySelector("belfry-inbox")?.client?.connect());
    await eventually(() => statusOf(page), "online");
    await expectSwitches(page, "1 1 0 1! 0");

    proxy.faults.refused = /preferences/;
    await toggle(page, "Comments: Inbox").click();
    await page.getByText("That change couldn’t be saved.").waitFor();
    await expectSwitches(page, "1 1 0 1! 0");
    assert.equal((await gateway.inbox(user)).counts.unseen, 1);
  });

  test("has a tab with a badge for each category, whose items alone Mark all as read touches", async (t) => {
    const { openInbox, publish } = await scene(t);
    const comments = numbered(35).map((title) => ({ title, category: "comments" }));
    await publish(
      ...comments,
      { title: "mention", category: "mentions" },
      { title: "invited", category: "invitations" },
      "other",
    );
    const page = await openInbox(
      `open tabs='["comments", {"label": "For you", "category": ["mentions", "invitations"]}]'`,
    );
    const expectTabs = (tabs: string) =>
      eventually(
        () =>
          page
            .getByRole("tab")
            .evaluateAll(
              (all) =>
                `${all.map((tab) => tab.getAttribute("title") ?? `${tab.textContent} ${tab.dataset.count ?? 0}`)}`,
            ),
        `${tabs},Snoozed,Archived`,
      );
    await expectTabs("All 38,Comments 35,For you 2");
    await showTab(page, "For you");
    await publish({ title: "again", category: "mentions" });
    await expectRows(page, ["again", "invited", "mention"]);
    await expectTabs("All 39,Comments 35,For you 3");
    await page.keyboard.press("ArrowLeft");
    await button(page, "Mark all as read").click();
    await expectTabs("All 4,Comments 0,For you 3");
  });
});
