import assert from "node:assert/strict";
import { describe, type TestContext, test } from "node:test";
import { expectRows, expectText, setUp } from "./support/browser.js";
import { eventually } from "./support/eventually.js";

const { gateway, scene } = await setUp({ command: "dev" });

const stored = async (user: string) => (await gateway.inbox(user)).items.map((item) => item.title);

async function openPlayground(t: TestContext) {
  const { device, user } = await scene(t, undefined, { viewport: { width: 1360, height: 920 } });
  const page = await device.newPage();
  await page.goto(`${gateway.url}/?user=${user}`);
  await expectText(page, ".status", ["online", "online"]);
  const publish = page.getByRole("button", { name: "Publish" });
  const expectResult = (text: RegExp) => page.locator("#result", { hasText: text }).waitFor();
  return { page, user, publish, expectResult };
}

describe("in the playground", { concurrency: 2 }, () => {
  test("a device that was offline catches up", async (t) => {
    const { device, user } = await scene(t);
    const page = await device.newPage();
    const complaints: string[] = [];
    page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
    await page.goto(`${gateway.url}/?user=${user}`);
    await expectText(page, ".status", ["online", "online"]);
    const phone = page.getByRole("region", { name: "Phone" });
    await phone.getByRole("switch").check();
    await page.getByLabel("Title").fill("It's <b>here</b>");
    assert.match(await page.locator("#curl").innerText(), /"title":"It'\\''s <b>here<\/b>"/);
    await page.getByRole("button", { name: "Publish" }).click();
    await expectRows(page, ["It's <b>here</b>"]);
    await page.getByRole("button", { name: "Mark as read" }).click();
    await eventually(async () => (await gateway.inbox(user)).counts.unread, 0);
    await phone.getByRole("switch").uncheck();
    await expectText(page, ".item:not(.unread) .title", ["It's <b>here</b>", "It's <b>here</b>"]);
    assert.match(await phone.locator("[data-kind=notification] summary").innerText(), /"replayed":true/);
    assert.deepEqual(complaints, []);
  });

  test("an event goes to whom the form shows, and the draft outlasts any name", async (t) => {
    const { page, user, publish, expectResult } = await openPlayground(t);
    await page.getByLabel("Title").fill("draft");
    for (const [name, complaint] of [
      ["", /Enter a user/],
      ["x".repeat(300), /255/],
    ] as const) {
      await page.getByLabel("User").fill(name);
      await page.getByRole("button", { name: "Switch" }).click();
      await page.locator("#problem", { hasText: complaint }).waitFor();
      await publish.click();
      await expectResult(complaint);
    }
    await page.getByLabel("User").fill(`${user}-second`);
    await publish.click();
    await expectRows(page, ["draft", "draft"]);
    assert.deepEqual([await stored(user), await stored(`${user}-second`)], [[], ["draft"]]);
  });

  test("lines and long numbers stay as typed", async (t) => {
    const { page, publish } = await openPlayground(t);
    await page.getByLabel("Body").fill("one\ntwo");
    await page.getByLabel("Data").fill('{\n  "n": 12345678901234567890\n}');
    await publish.click();
    await expectText(page, ".item .body", ["one\ntwo", "one\ntwo"]);
    const frames = page.locator("[data-kind=notification] summary", { hasText: '"n":12345678901234567890' });
    await eventually(() => frames.count(), 2);
  });

  test("each attempt has its own result, and stores one event", async (t) => {
    const { page, user, publish, expectResult } = await openPlayground(t);
    await page.getByLabel("Title").fill("twice");
    await publish.dblclick();
    await expectResult(/201 stored/);
    await page.getByLabel("Data").fill("{");
    await publish.click();
    await expectResult(/Data is not JSON/);

    await page.getByLabel("Data").fill("");
    await page.getByLabel("Title").fill("unanswered");
    await page.route("**/v1/events", (call) => call.fetch().then(() => call.abort()), { times: 1 });
    await publish.click();
    await expectResult(/did not answer/);
    await publish.click();
    await expectResult(/201 stored/);
    assert.deepEqual(await stored(user), ["unanswered", "twice"]);
  });

  test("the examples show an avatar, a group and a choice on both devices", async (t) => {
    const { page, publish } = await openPlayground(t);
    const send = async (example: string, body?: string) => {
      await page.getByRole("button", { name: example, exact: true }).click();
      if (body) await page.getByLabel("Body").fill(body);
      await publish.click();
      await page.locator("#result", { hasText: "201" }).waitFor();
    };
    await send("Mention");
    await send("Comment");
    await send("Comment", "Another");
    await send("Invitation");
    await page.evaluate("timeIsUp = true");
    await expectText(page, ".toast", []);
    await expectText(page, "[part=count]", ["2 updates", "2 updates"]);
    await eventually(() => page.locator(".avatar img").count(), 2);
    await page.getByRole("button", { name: "Accept" }).first().click();
    await expectText(page, ".outcome", ["Accepted", "Accepted"]);
  });

  test("a key that has changed since the page was loaded is fetched again", async (t) => {
    const { page, publish, expectResult } = await openPlayground(t);
    await page.route("**/dev/key", (call) => call.fulfill({ json: { key: "stale" } }), { times: 1 });
    await page.reload();
    await page.locator("#curl", { hasText: "stale" }).waitFor();
    await publish.click();
    await expectResult(/201 stored/);
  });

  test("a device's toasts stay on it", async (t) => {
    const { page, publish } = await openPlayground(t);
    await publish.click();
    for (const name of ["Laptop", "Phone"]) {
      const device = page.getByRole("region", { name });
      await device.locator(".toast").waitFor();
      const [screen, toast] = await Promise.all(
        [".screen", ".toast"].map((part) => device.locator(part).boundingBox()),
      );
      assert.ok(screen && toast);
      assert.ok(toast.x > screen.x && toast.x + toast.width < screen.x + screen.width, name);
      assert.ok(toast.y > screen.y && toast.y + toast.height < screen.y + screen.height, name);
    }
  });
});
