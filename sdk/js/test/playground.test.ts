import assert from "node:assert/strict";
import { exec } from "node:child_process";
import { randomUUID } from "node:crypto";
import { describe, type TestContext, test } from "node:test";
import { promisify } from "node:util";
import axe from "axe-core";
import type { BrowserContextOptions, Locator, Page, Route } from "playwright-core";
import type { components } from "../src/schema.js";
import { expectRows, expectText, setUp } from "./support/browser.js";
import { eventually } from "./support/eventually.js";
import { startGateway } from "./support/gateway.js";

const { gateway, scene } = await setUp({ command: "dev" });

type Place = Page | Locator;
const field = (place: Place, name: string) => place.getByRole("textbox", { name, exact: true });
const choice = (place: Place, name: string) => place.getByRole("combobox", { name, exact: true });
const button = (place: Place, name: string) => place.getByRole("button", { name, exact: true });
const unfold = (page: Page, heading: string) => page.locator(".composer summary", { hasText: heading }).click();
const curlOf = (page: Page) => page.getByRole("region", { name: "The same with curl" }).locator("pre");

/** Each test has a tenant of its own, since some examples reach everyone in it. */
async function openPlayground(t: TestContext, url = gateway.url, options?: BrowserContextOptions) {
  const { device, user } = await scene(t, undefined, { viewport: { width: 1360, height: 920 }, ...options });
  const page = await device.newPage();
  await page.goto(`${url}/?user=${user}&tenant=${user}`);
  await expectText(page, ".status", ["online", "online"]);
  const publish = button(page, "Publish");
  const expectResult = (text: RegExp) => page.locator("output", { hasText: text }).waitFor();
  /** Publishes an example, and waits for its own answer. */
  async function send(example: string, body?: string) {
    await button(page, example).click();
    if (body) await field(page, "Body").fill(body);
    const [reply] = await Promise.all([page.waitForResponse("**/v1/events"), publish.click()]);
    assert.ok(reply.ok(), await reply.text());
    await expectResult(new RegExp((await reply.json()).id));
  }
  const stored = async (name = user) => (await gateway.inbox(name, `&tenant=${user}`)).items.map((item) => item.title);
  return { page, user, publish, expectResult, send, stored };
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
    await field(page, "Title").fill("It's <b>here</b>");
    assert.match(await curlOf(page).innerText(), /"title":"It'\\''s <b>here<\/b>"/);
    await button(page, "Publish").click();
    await expectRows(page, ["It's <b>here</b>"]);
    await page.getByRole("button", { name: "Mark as read" }).click();
    await eventually(async () => (await gateway.inbox(user)).counts.unread, 0);
    await phone.getByRole("switch").uncheck();
    await expectText(page, ".item:not(.unread) .title", ["It's <b>here</b>", "It's <b>here</b>"]);
    assert.match(await phone.locator("[data-kind=notification] summary").innerText(), /"replayed":true/);
    assert.deepEqual(complaints, []);
  });

  test("an event goes to whom the form shows, and the draft outlasts any name", async (t) => {
    const { page, user, publish, expectResult, stored } = await openPlayground(t);
    await field(page, "Title").fill("draft");
    for (const [name, complaint] of [
      ["", /Enter a user/],
      ["x".repeat(300), /255/],
    ] as const) {
      await field(page, "User").fill(name);
      await page.getByRole("button", { name: "Switch" }).click();
      await page.locator("#problem", { hasText: complaint }).waitFor();
      await publish.click();
      await expectResult(complaint);
    }
    await field(page, "User").fill(`${user}-second`);
    await publish.click();
    await expectRows(page, ["draft", "draft"]);
    assert.deepEqual([await stored(user), await stored(`${user}-second`)], [[], ["draft"]]);
  });

  test("lines and long numbers stay as typed", async (t) => {
    const { page, publish } = await openPlayground(t);
    await field(page, "Body").fill("one\ntwo");
    await unfold(page, "Payload");
    await field(page, "Data").fill('{\n  "n": 12345678901234567890\n}');
    await publish.click();
    await expectText(page, ".item .body", ["one\ntwo", "one\ntwo"]);
    const frames = page.locator("[data-kind=notification] summary", { hasText: '"n":12345678901234567890' });
    await eventually(() => frames.count(), 2);
  });

  test("each attempt has its own result, and stores one event", async (t) => {
    const { page, user, publish, expectResult, stored } = await openPlayground(t);
    await field(page, "Title").fill("twice");
    await publish.dblclick();
    await expectResult(/201 stored/);
    await unfold(page, "Payload");
    await field(page, "Data").fill("$(id)");
    await publish.click();
    await expectResult(/Data is not JSON/);
    assert.doesNotMatch(await curlOf(page).innerText(), /\$\(id\)/);

    await field(page, "Data").fill("");
    await field(page, "Title").fill("unanswered");
    await page.route("**/v1/events", (call) => call.fetch().then(() => call.abort()), { times: 1 });
    await publish.click();
    await expectResult(/did not answer/);
    await page.route("**/v1/events", (call) => call.fulfill({ status: 429, body: "Slow down" }), { times: 1 });
    await publish.click();
    await expectResult(/429/);
    await publish.click();
    await expectResult(/201 stored earlier/);

    await field(page, "Title").fill("hanging");
    const hanging = new Promise<Route>((resolve) => void page.route("**/v1/events", resolve, { times: 1 }));
    await publish.click();
    const held = await hanging;
    await expectResult(/Publishing…/);
    await publish.click();
    await held.continue();
    await expectResult(/201 stored for 1 user/);
    assert.deepEqual(await stored(user), ["hanging", "unanswered", "twice"]);
  });

  test("the examples show an avatar, a group and a choice on both devices", async (t) => {
    const { page, send } = await openPlayground(t);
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

  test("a gateway that has restarted with other credentials takes the next event", async (t) => {
    const own = await startGateway({ command: "dev" });
    t.after(() => own.stop());
    const { page, publish, expectResult } = await openPlayground(t, own.url);
    const key = randomUUID();
    await own.restart({ BELFRY_API_KEY: key, BELFRY_JWT_SECRET: randomUUID() });
    await publish.click();
    await expectResult(/201 stored/);
    assert.ok((await curlOf(page).innerText()).includes(key));
    await expectRows(page, ["Your order has shipped", "Your order has shipped"]);
  });

  test("the other examples replace, reach a topic and everyone, go live, and arrive as mail", async (t) => {
    const { page, user, send, stored } = await openPlayground(t);
    await send("E-mail");
    await send("Replace");
    await send("Replace", "again");
    await send("Topic");
    await send("Everyone");
    await send("Live");
    await send("Push");
    await send("Expiring");
    await send("Scheduled");
    await eventually(() => page.locator("[data-kind=live]").count(), 2);
    await eventually(async () => (await stored()).length, 7);
    assert.equal((await stored())[0], "Design review starts soon");
    assert.ok((await stored("ben")).includes("Ana renamed the project"));
    assert.ok(!(await stored("ana")).includes("Ana renamed the project"));

    await eventually(async () => (await (await fetch(`${gateway.url}/dev/mail/messages`)).text()).includes(user), true);
    for (const [link, text] of [
      ["Mailbox", `${user}@example.com`],
      ["Console", "API key"],
    ] as const) {
      const [opened] = await Promise.all([page.waitForEvent("popup"), page.getByRole("link", { name: link }).click()]);
      await opened.getByText(text).first().waitFor();
    }
  });

  test("a published event can be edited and retracted", async (t) => {
    const { page, send } = await openPlayground(t);
    await send("Order");
    const published = page.getByRole("region", { name: "Published" });
    await button(published, "Edit").click();
    await field(published, "New title").fill("Corrected");
    await button(published, "Save").click();
    await expectRows(page, ["Corrected", "Corrected"]);
    await button(published, "Retract").click();
    await expectRows(page, []);
    await published.getByText("Retracted").waitFor();
  });

  test("the composer has every field of an event, and its curl line sends the same", async (t) => {
    const { page, user, publish, expectResult } = await openPlayground(t);
    const awkward = `it's "$HOME" \`id\` \\n! é\n@second line`;
    for (const summary of await page.locator(".composer summary").all()) await summary.click();
    await choice(page, "Audience").selectOption("topic");
    await button(page, "Add a button").click();
    await button(page, "Add a step").click();
    await button(page, "Add a step").click();
    const second = page.getByRole("group", { name: "Step 2" });
    await field(second, "After").fill("2h");
    for (const [name, value] of Object.entries({ Via: "email", Unless: "seen", Digest: "false" })) {
      await choice(second, name).selectOption(value);
    }
    await choice(page, "Style").selectOption("danger");
    const traceparent = `00-${"1".repeat(32)}-${"2".repeat(16)}-01`;
    for (const [name, value] of Object.entries({
      Topic: " project/7 ",
      Except: "ana, ben\n12345678901234567890\n",
      Title: "T",
      Body: awkward,
      Link: "/l",
      Category: "comments",
      "Actor's name": "Ana",
      "Actor's id": "7",
      Avatar: "/a.png",
      Label: "No",
      Id: "no",
      "Once chosen": "Refused",
      "Leads to": "/no",
      Key: "k",
      "Grouped as": "{count} of them",
      "Deliver at": "2090-01-07 09:00+01:00",
      "Expires at": "2091-01-07T09:00:00Z",
      "Occurred at": "2020-01-07T09:00:00Z",
      Data: '{\n\t"b": 1.50,\n\t"1": "a  \\" b"\n}',
      "Schema version": "2",
      "Event id": "order-1",
      traceparent,
      tracestate: "a=b",
    })) {
      await field(page, name).fill(value);
    }
    const [request] = await Promise.all([page.waitForRequest("**/v1/events"), publish.click()]);
    await expectResult(/202 scheduled/);
    assert.ok(request.postData()?.endsWith(',"data":{"b":1.50,"1":"a  \\" b"}}'));
    const expected: Required<Omit<components["schemas"]["Event"], "users" | "everyone" | "delivery">> = {
      id: "order-1",
      type: "order.shipped",
      tenant: user,
      topic: "project/7",
      except: ["ana", "ben", "12345678901234567890"],
      title: "T",
      body: awkward,
      url: "/l",
      category: "comments",
      actor: { id: "7", name: "Ana", avatar_url: "/a.png" },
      actions: [{ id: "no", label: "No", url: "/no", style: "danger", done: "Refused" }],
      key: "k",
      group_title: "{count} of them",
      deliver_at: "2090-01-07 09:00+01:00",
      expires_at: "2091-01-07T09:00:00Z",
      occurred_at: "2020-01-07T09:00:00Z",
      escalate: [
        { after: "5m", via: "push" },
        { after: "2h", via: "email", unless: "seen", digest: false },
      ],
      schema_version: 2,
      traceparent,
      tracestate: "a=b",
      data: { b: 1.5, 1: 'a  " b' },
    };
    assert.deepEqual(request.postDataJSON(), expected);
    // Other content under the same id would be refused.
    const env = { PATH: process.env.PATH };
    const { stdout } = await promisify(exec)(await curlOf(page).innerText(), { env });
    assert.equal(JSON.parse(stdout).replayed, true, stdout);
  });

  test("axe finds no violation, and nothing overflows a phone, with every section open", async (t) => {
    const { page, send } = await openPlayground(t, gateway.url, { viewport: { width: 340, height: 700 } });
    await send("Invitation");
    await button(page, "Push").click();
    await button(page, "Edit").click();
    for (const summary of await page.locator(".composer details:not([open]) summary").elementHandles())
      await summary.click();
    await page.evaluate(axe.source);
    for (const colorScheme of ["light", "dark"] as const) {
      await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
      // Each device has a panel named Notifications.
      const { violations } = await page.evaluate<axe.AxeResults>(
        `axe.run({ rules: { "landmark-unique": { enabled: false } } })`,
      );
      assert.deepEqual(
        violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)),
        [],
      );
    }
    assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 340);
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
