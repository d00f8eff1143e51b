import assert from "node:assert/strict";
import { describe, type TestContext, test } from "node:test";
import type { Page } from "playwright-core";
import { initials } from "../src/element/avatar.js";
import { expectRows, expectText, setUp } from "./support/browser.js";
import { eventually } from "./support/eventually.js";
import { invitation, signToken } from "./support/gateway.js";

const { gateway, site, scene } = await setUp();

const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
const expectChosen = (user: string, chosen: string | undefined) =>
  eventually(async () => (await gateway.inbox(user)).items[0]?.chosen, chosen);

async function openWith(t: TestContext, attributes: string, ...events: (string | object)[]) {
  const set = await scene(t);
  await set.publish(...events);
  return { ...set, page: await set.openInbox(attributes) };
}

test("initials are whole letters, whatever a name holds", () => {
  const names = {
    " ana  maria lima ": "AL",
    Zoë: "Z",
    "E\u0301mile (Sales)": "E\u0301S",
    "🎉 𐐨 Team": "𐐀T",
    "ليلى حسن": "ل",
    "山田 太郎": "山",
    "…": "",
  };
  assert.deepEqual(Object.keys(names).map(initials), Object.values(names));
});

describe("an item", { concurrency: 2 }, () => {
  test("shows its actor's picture, or initials if that is missing, broken or not on the web", async (t) => {
    const svg = '<svg xmlns="http://www.w3.org/2000/svg" width="8" height="8"/>';
    const referrers: unknown[] = [];
    site.routes.set("/ana.svg", ({ headers }, reply) => {
      referrers.push(headers.referer);
      reply.writeHead(200, { "Content-Type": "image/svg+xml" }).end(svg);
    });
    const { page, user } = await openWith(
      t,
      "open",
      "nobody",
      { actor: { name: "<b>Ben</b> Okafor" } },
      { actor: { name: "Chloe Martin", avatar_url: "/not-a-picture" } },
      { actor: { name: "Dev", avatar_url: `data:image/svg+xml,${svg}` } },
      { id: t.name, actor: { name: "Ana Lima", avatar_url: "/ana.svg" } },
    );
    await expectText(page, ".avatar", ["", "D", "CM", "BO", ""]);
    assert.equal(await page.locator("img, b").count(), 1);
    assert.deepEqual(referrers, [undefined]);
    await page.getByRole("img", { name: "<b>Ben</b> Okafor" }).waitFor();
    await gateway.call("PATCH", `events?id=${encodeURIComponent(t.name)}`, { actor: { name: `Eve ${user}x Yu` } });
    await expectText(page, ".item:first-child .avatar", ["EY"]);
  });

  test("counts its group, and starts again once it was read, which records a click", async (t) => {
    const comment = { title: "A comment", key: "thread", group_title: "{count} comments" };
    const { page, publish, proxy, user } = await openWith(t, "open", comment, comment, comment);
    await expectRows(page, ["3 comments"]);
    await expectText(page, "[part=count]", ["3 updates"]);
    await page.getByText("3 comments").click();
    await eventually(async () => (await gateway.inbox(user)).counts.unread, 0);
    assert.ok(proxy.requests.some((line) => /^POST .*inbox\/click/.test(line)));
    await publish(comment);
    await expectRows(page, ["A comment"]);
    await expectText(page, "[part=count]", []);
  });

  test("takes a choice by keyboard, tells the page, and keeps the outcome in sight under Unread", async (t) => {
    const { page, user } = await openWith(t, "open", invitation);
    await page.evaluate(`globalThis.heard = [];
      addEventListener("belfry-choose", ({ detail }) => heard.push(detail.item.title, detail.action.id))`);
    await page.keyboard.press("ArrowRight");
    await page.locator("[aria-busy=false] .item").waitFor();
    for (const key of ["Tab", "Tab", "Tab", "Enter"]) await page.keyboard.press(key);
    await expectText(page, ".item:not(.unread) .outcome:focus", ["Declined"]);
    await expectChosen(user, "decline");
    await eventually(() => page.evaluate("heard"), [invitation.title, "decline"]);
  });

  test("shows the choice that another device made first", async (t) => {
    const { page, user } = await openWith(t, "open", invitation);
    await button(page, "Accept").waitFor();
    await page.evaluate(() => document.querySelector("belfry-inbox")?.client?.pause());
    await gateway.call("POST", `inbox/choose?user=${user}`, {
      id: (await gateway.inbox(user)).items[0]?.id,
      action: "decline",
    });
    await button(page, "Accept").click();
    await expectText(page, ".note", ["Already answered on another device."]);
    await page.evaluate(() => document.querySelector("belfry-inbox")?.client?.connect());
    await expectText(page, ".choices", ["DeclinedAlready answered on another device."]);
  });

  test("offers its buttons again after a failure, and follows an action's link only once it is recorded", async (t) => {
    const actions = [
      { id: "open", label: "<b>Join</b>", url: "/projects/7" },
      { id: "run", label: "Run", url: "javascript:void 0" },
    ];
    const { page, proxy, user } = await openWith(t, "open", { actions }, { actions });
    proxy.faults.refused = /choose/;
    await button(page, "<b>Join</b>").first().click();
    await expectText(page, ".unread .note", ["That change couldn’t be saved.", ""]);
    proxy.faults.refused = undefined;
    await button(page, "Run").last().press("Enter");
    await expectText(page, ".outcome:not([href])", ["Run"]);
    await button(page, "<b>Join</b>").press("Enter");
    await page.waitForURL("**/projects/7");
    await expectChosen(user, "open");
  });

  test("can be answered in its toast", async (t) => {
    const { page, publish, user } = await openWith(t, "", "old");
    await publish(invitation);
    await button(page, "Accept").dblclick({ delay: 30 });
    await expectChosen(user, "accept");
    await expectText(page, ".badge", ["1"]);
    await expectText(page, ".toast .choices", ["Accepted"]);
  });

  test("can be drawn by the page, with the page's styles, controls and the element's keys", async (t) => {
    const { page, user } = await openWith(t, "open", "plain", { title: "mine 1" }, { title: "mine 2" });
    await page.addStyleTag({ content: ".mine { color: rgb(1, 2, 3) }" });
    await page.locator("belfry-inbox").evaluate((inbox: HTMLElementTagNameMap["belfry-inbox"]) => {
      globalThis.heard = [];
      inbox.renderItem = ({ title = "", read }, { signal }) => {
        if (title === "plain") return undefined;
        signal.onabort = () => heard.push(title);
        const row = Object.assign(document.createElement("p"), { className: "mine" });
        row.append(`${title} ${read} `, Object.assign(document.createElement("button"), { textContent: "Like" }));
        return row;
      };
    });
    await expectText(page, ".mine", ["mine 2 false Like", "mine 1 false Like"]);
    await expectText(page, ".title:visible", ["plain"]);
    assert.equal(await page.getByText("mine 1 false").evaluate((row) => getComputedStyle(row).color), "rgb(1, 2, 3)");
    await button(page, "Like").first().click();
    for (const key of ["ArrowDown", "Enter"]) await page.keyboard.press(key);
    await page.getByText("mine 1 true").waitFor();
    await eventually(async () => (await gateway.inbox(user)).items.map(({ read }) => read), [false, true, false]);
    await page.keyboard.press("Escape");
    await expectText(page, ".mine", []);
    assert.deepEqual((await page.evaluate(() => heard)).sort(), ["mine 1", "mine 1", "mine 2"]);
  });

  test("still opens with a client that has none of the newer methods", async (t) => {
    const { open, publish, user } = await scene(t);
    await publish(invitation);
    const page =
      await open(`<script src="${gateway.url}/sdk/belfry.js"></script><belfry-inbox open></belfry-inbox><script>
      const client = new Belfry({ url: "${gateway.url}", getToken: () => "${signToken({ sub: user })}" });
      for (const name of ["preferences", "categoryCounts", "click", "choose", "snooze"]) client[name] = undefined;
      document.querySelector("belfry-inbox").client = client;
      client.connect();
    </script>`);
    await page.getByText(invitation.title).click();
    await eventually(async () => (await gateway.inbox(user)).counts.unread, 0);
    assert.equal(await page.getByRole("button", { name: /Accept|Snooze|Preferences/ }).count(), 0);
  });
});
