import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { after, type TestContext, test } from "node:test";
import axe from "axe-core";
import type { BrowserContextOptions, Page } from "playwright-core";
import { timelineOf } from "../console/views/user/fate.js";
import type { components } from "../src/schema.js";
import { expectText, launchChromium, newDevice } from "./support/browser.js";
import { settled, show, signIn, viewsOf } from "./support/console.js";
import { eventually } from "./support/eventually.js";
import { startGateway } from "./support/gateway.js";
import { startProxy } from "./support/servers.js";
import { inSeconds, keys, startShop, tellStory } from "./support/shop.js";

type Schemas = components["schemas"];

const [shop, browser] = await Promise.all([startShop(), launchChromium()]);
after(() => Promise.all([browser.close(), shop.stop()]));
const letter = await tellStory(shop);

/** Opens the console behind a proxy's prefix. The test fails on an uncaught error, a breach of the policy, or a request elsewhere. */
async function open(t: TestContext, key?: string, address = "", options?: BrowserContextOptions, gateway = shop.url) {
  const [proxy, device] = await Promise.all([startProxy(gateway), newDevice(browser, options)]);
  const faults: string[] = [];
  device.on("weberror", (error) => faults.push(String(error.error())));
  device.on("request", (request) => {
    // The browser draws a date control's icon from a data: address.
    if (!request.url().startsWith(proxy.url) && !request.url().startsWith("data:"))
      faults.push(`asked for ${request.url()}`);
    if (key && request.url().includes(key)) faults.push("the key is in an address");
  });
  await device.exposeFunction("breached", (directive: string) => faults.push(`breached ${directive}`));
  await device.addInitScript(
    `addEventListener("securitypolicyviolation", (event) => breached(event.violatedDirective))`,
  );
  t.after(async () => {
    await device.close();
    proxy.stop();
    assert.deepEqual(faults, []);
  });
  const page = await device.newPage();
  await page.goto(`${proxy.url}/console#/${address}`);
  if (key) await signIn(page, key);
  const changes = () => proxy.requests.filter((request) => !request.startsWith("GET "));
  return { page, proxy, device, changes };
}

const press = (page: Page, name: string) => page.getByRole("button", { name, exact: true }).click();
const follow = (page: Page, name: string | RegExp) => page.getByRole("link", { name, exact: true }).click();
const confirm = (page: Page, name: string) =>
  page.getByRole("dialog").getByRole("button", { name, exact: true }).click();
const expectToast = (page: Page, text: string) => expectText(page, ".toast", [text]);
const expectMatch = (page: Page, selector: string, pattern: RegExp) =>
  eventually(async () => assert.match(await page.locator(selector).first().innerText(), pattern), undefined);
const statusOf = async (id: string) =>
  (await shop.call<Schemas["EventReport"]>("GET", `events?tenant=acme&id=${id}`)).status;

test("finds a user, and tells apart each reason why she did not get an event", async (t) => {
  const before = await shop.text("GET", "users/export?tenant=acme&user=ana");
  const { page, changes } = await open(t, keys.read);
  await follow(page, "Users");
  await follow(page, "acme");
  await page.getByLabel("User id").pressSequentially("an");
  await expectText(page, ".names.columns a", ["ana", "anand"]);
  await follow(page, "ana");

  await expectText(page, ".rows .badges", [
    "Read",
    "Deleted unread",
    "Muted",
    "Replaced unread",
    "Expired unread",
    "Retracted unread",
  ]);
  await expectText(page, ".rows > :first-child .timeline b", [
    "Stored",
    "Webhook called",
    "Delivered",
    "Seen",
    "Read",
    "Clicked",
  ]);
  await expectText(page, ".rows > :nth-child(2) .timeline b", ["Stored", "Delivered", "Seen", "Deleted"]);
  for (const shown of [
    /Offers\s+Inbox off/,
    /22:00 to 07:00, Europe\/Lisbon/,
    /wishlist\/204/,
    /ana@example.com/,
    /Offline/,
  ]) {
    await expectMatch(page, "main", shown);
  }

  for (const [id, verdict] of Object.entries({
    "invoice-2041": /^Deleted unread\s+It was deleted/,
    "code-5521": /^Expired unread\s+Its expiry time passed/,
    " order-981-packed ": /^Replaced unread\s+A later event with the same key/,
    "survey-12": /^Retracted unread\s+Its sender took the event back/,
    "sale-7": /^Muted\s+The user had turned off/,
    "renewal-3": /^Not sent to ana yet\s+The event is scheduled for .* among its recipients/,
    "no-such-id": /^Never sent to ana\s+The tenant acme has no event no-such-id/,
    "refund-77": /^Never sent to ana\s+The event was stored for 3 users/,
  })) {
    await page.getByLabel("Event id").fill(id);
    await page.keyboard.press("Enter");
    await expectMatch(page, ".callout", verdict);
  }
  await expectMatch(page, "main", /Its state\s+Stored/);

  // As after retention has pruned her log.
  const pruned = { items: [], next: null, forgotten_until: inSeconds(0) };
  await page.route("**/v1/users/history?*", (route) => route.fulfill({ json: pruned }));
  await press(page, "Refresh");
  await expectText(page, ".callout strong", ["No longer known"]);
  await show(page, "user?tenant=acme&user=ana&event=pruned-with-its-item");
  await expectText(page, ".callout strong", ["Never sent, or no longer known"]);

  await follow(page, "Inbox");
  await expectText(page, ".rows h3", ["Your order has shipped", "20% off boots this weekend"]);
  assert.deepEqual(changes(), []);
  assert.equal(await shop.text("GET", "users/export?tenant=acme&user=ana"), before);
});

test("a timeline puts pushes and mails among the receipts, by their times", () => {
  const at = (minute: number) => `2030-01-07T08:0${minute}:00Z`;
  const timeline = timelineOf({
    id: "1",
    event_id: "e",
    delivered: true,
    seen: true,
    read: true,
    archived: false,
    muted: false,
    stored_at: at(0),
    seen_at: at(3),
    removed: true,
    reach: [
      { via: "push", at: at(1), outcome: "held" },
      { via: "push", at: at(2), outcome: "sent" },
      { via: "email", at: at(4), outcome: "failed" },
      { via: "email", at: at(5), outcome: "sent" },
    ],
  });
  assert.equal(
    timeline.map(({ name }) => name).join(", "),
    "Stored, Push held for quiet hours, Pushed, Delivered, Seen, E-mail failed, Mailed, Read, Removed",
  );
});

test("looking at a stranger creates no inbox, even with a key that could", async (t) => {
  const { page } = await open(t, keys.all, "user?tenant=acme&user=stranger");
  await expectText(page, ".empty strong", ["Nothing was stored for this user"]);
  await follow(page, "Inbox");
  await expectText(page, ".empty strong", ["The inbox is empty"]);
  assert.deepEqual(await shop.call("GET", "users?tenant=acme&prefix=stranger"), { users: [], next: null });
});

test("corrects and replays a dead letter, and deletes another", async (t) => {
  const faulty =
    '{"type": "paid", "tenant": "acme", "users": [], "title": "Paid", "data": {"n": 12345678901234567890}}';
  await shop.deadLetter(faulty);
  const rubbish = await shop.deadLetter("<b>not JSON</b>");
  const { page } = await open(t, keys.all);
  await follow(page, "Dead letters");
  await page.getByRole("row").filter({ hasText: '"users": []' }).getByRole("link").click();
  await expectText(page, ".payload", [faulty]);

  await press(page, "Correct and replay");
  await confirm(page, "Publish the correction");
  await expectMatch(page, "dialog [role=alert]", /users/);
  await page.getByLabel("Corrected event").fill(faulty.replace("[]", '["emil"]'));
  await confirm(page, "Publish the correction");
  await expectMatch(page, ".callout", /^Replayed on .*\s+The event .* is stored/);
  assert.match(await shop.text("GET", "inbox?tenant=acme&user=emil&peek=true"), /"n":12345678901234567890/);

  await show(page, `dead-letter?id=${rubbish}`);
  await expectText(page, ".payload", ["<b>not JSON</b>"]);
  await press(page, "Delete");
  await confirm(page, "Delete");
  await expectText(page, "h1", ["Dead letters"]);
  assert.deepEqual(
    (await shop.letters()).map(({ id }) => id),
    [letter],
  );
});

test("moves a schedule, and cancels it only after asking", async (t) => {
  await shop.publish({ id: "later", title: "Later", users: ["finn"], deliver_at: inSeconds(3600) });
  const { page, changes } = await open(t, keys.all, "", { timezoneId: "Asia/Tokyo" });
  await follow(page, "See the schedule");
  await follow(page, "acme");
  await follow(page, "Later");

  const day = inSeconds(7 * 86_400).slice(0, 10);
  await press(page, "Reschedule");
  await page.getByLabel("Deliver at").fill(`${day}T18:30`);
  await confirm(page, "Reschedule");
  await page.locator(`time[datetime="${day}T09:30:00Z"]`).waitFor();

  await press(page, "Cancel the schedule");
  // Enter, pressed once too often, must choose the harmless answer.
  await page.getByRole("dialog").waitFor();
  await page.keyboard.press("Enter");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  assert.equal(changes().length, 1);
  assert.equal(await statusOf("later"), "scheduled");

  await page.keyboard.press("Enter");
  await confirm(page, "Cancel the schedule");
  await expectToast(page, "The schedule was cancelled.");
  assert.equal(await statusOf("later"), "retracted");
  await expectText(page, "h1:focus", ["later"]);

  // This one falls due while its page is open.
  await shop.publish({ id: "due", users: ["finn"], deliver_at: inSeconds(3600) });
  await show(page, "event?tenant=acme&id=due");
  await shop.call("PATCH", "events?tenant=acme&id=due", { deliver_at: inSeconds(-1) });
  await eventually(() => statusOf("due"), "stored");
  await press(page, "Cancel the schedule");
  await confirm(page, "Cancel the schedule");
  await expectMatch(page, "dialog", /^Retract due\?.*too late to cancel/s);
  assert.equal(await statusOf("due"), "stored");
});

test("shows users' text as text and numbers with their digits, and edits only what was changed", async (t) => {
  const [id, user, title] = ["a&b=c #1+?/%", "zoë+1 & <co>", '<img src=x onerror="alert(1)">'];
  const event = JSON.stringify({
    id,
    type: "odd",
    tenant: "acme",
    users: [user],
    title,
    body: "one\r\ntwo",
    url: "javascript:alert(1)",
  });
  await shop.call("POST", "events", event.replace("{", '{"data": {"n": 12345678901234567890, "price": 1.50},'));
  const { page } = await open(t, keys.all, "events?tenant=acme");
  await page.getByLabel("Type").fill("odd");
  await press(page, "Search");
  await expectText(page, "td a", [title]);
  await follow(page, title);
  await expectText(page, ".payload", ['{\n  "n": 12345678901234567890,\n  "price": 1.50\n}']);
  assert.equal(await page.locator("main img, main [href^=javascript]").count(), 0);

  await press(page, "Edit");
  await page.getByLabel("Title").fill("Plain");
  await page.getByLabel("Actor").fill("{name");
  await confirm(page, "Save");
  await expectMatch(page, "dialog [role=alert]", /^Actor is not valid JSON/);
  await page.getByLabel("Actor").fill("");
  const [edit] = await Promise.all([
    page.waitForRequest((request) => request.method() === "PATCH"),
    confirm(page, "Save"),
  ]);
  assert.equal(edit.postData(), '{"title":"Plain"}');
  await expectMatch(page, "main", /Title\s+Plain/);

  await page.getByLabel("User id").fill(user);
  await press(page, "Look up");
  await expectText(page, ".callout strong", ["Not delivered yet"]);
  await page.goBack();
  await press(page, "Retract");
  await confirm(page, "Retract");
  await expectToast(page, "The event was retracted.");
  assert.equal(await statusOf(encodeURIComponent(id)), "retracted");
});

test("composes an event for a user, and exports, disconnects and erases him", async (t) => {
  const { page, changes } = await open(t, keys.all, "user?tenant=acme&user=gus");
  await follow(page, "Notify");
  await page.locator("[name=type]").fill("greeting");
  await page.locator("[name=title]").fill("Hello");
  assert.ok(!(await page.content()).includes(keys.all));
  await press(page, "Publish");
  await page.locator("form output a").click();
  await expectText(page, ".figure .value", ["1", "0", "0", "0"]);

  await show(page, "user?tenant=acme&user=gus");
  await press(page, "Export");
  const [download] = await Promise.all([page.waitForEvent("download"), confirm(page, "Download")]);
  assert.equal(
    await readFile(await download.path(), "utf8"),
    await shop.text("GET", "users/export?tenant=acme&user=gus"),
  );

  await press(page, "Disconnect");
  await page.getByLabel("Also revoke").check();
  await confirm(page, "Disconnect");
  await expectToast(page, "The user was disconnected, and their tokens were revoked.");
  assert.match(await shop.text("GET", "users/export?tenant=acme&user=gus"), /"kind":"revocation"/);

  await press(page, "Erase");
  await confirm(page, "Erase for good");
  await expectMatch(page, "dialog [role=alert]", /^Type gus/);
  assert.ok(!changes().some((request) => request.startsWith("DELETE")));
  await page.getByLabel("Type the user's id").fill("gus");
  await confirm(page, "Erase for good");
  await expectText(page, ".empty strong", ["Nothing was stored for this user"]);
  assert.deepEqual(await shop.call("GET", "users?tenant=acme&prefix=gus"), { users: [], next: null });
});

test("asks before it publishes to everyone", async (t) => {
  const { page, changes } = await open(t, keys.publish, "compose?tenant=empty");
  await page.locator("[name=type]").fill("news");
  await page.locator("[name=audience]").selectOption("everyone");
  await press(page, "Publish");
  await confirm(page, "Go back");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  assert.deepEqual(changes(), []);
  await page.locator("[name=title]").fill("Now with a title");
  await press(page, "Publish");
  await confirm(page, "Publish");
  await page.locator("form output a").click();
  await expectText(page, ".empty strong", ["Not shown"]);
  assert.equal(changes().length, 1);
  await expectText(page, ".sidebar nav a", [" Compose"]);
});

test("a read key is offered no change, and can make none", async (t) => {
  const { page } = await open(t, keys.read);
  const offered = new Set<string>();
  for (const [address] of Object.values(viewsOf(letter))) {
    await show(page, address);
    for (const name of await page.locator("main :is(button, .button)").allInnerTexts()) offered.add(name);
  }
  // The button without a text is Refresh.
  assert.deepEqual([...offered].sort(), ["", "Export", "Filter", "Look up", "Open", "Search", "Try again"]);
  await show(page, "compose");
  await expectText(page, ".empty strong", ["This view needs the scope publish"]);

  // The gateway has the last word, whatever the page believes.
  await page.route("**/v1/key", async (route) => route.fulfill({ json: await shop.call("GET", "key") }));
  await show(page, "event?tenant=acme&id=renewal-3");
  await page.reload();
  await press(page, "Cancel the schedule");
  await confirm(page, "Cancel the schedule");
  await expectMatch(page, "dialog [role=alert]", /scope_missing/);
  assert.equal(await statusOf("renewal-3"), "scheduled");
});

test("one app's key sees nothing of another's, even in the same tab", async (t) => {
  const { page } = await open(t, keys.all, "overview");
  await expectMatch(page, "main", /orders\s+stream\s+Up/);
  await press(page, "Sign out");
  await signIn(page, keys.blog);
  await expectText(page, ".figure .value", ["0", "0", "0", "0"]);
  for (const [name, [address]] of Object.entries(viewsOf(letter))) {
    await show(page, address);
    assert.equal(await page.locator(".rows, .names, .payload, td a, .callout + .facts").count(), 0, name);
    assert.doesNotMatch(
      await page.locator("main").innerText(),
      /Lima|Lisbon|wishlist|Offers|stream|Webhook\s+\d/,
      name,
    );
  }
});

test("an address survives signing in, and the key stays in its tab", async (t) => {
  const { page, device } = await open(t, undefined, "user?tenant=acme&user=ana&event=sale-7");
  await page.getByLabel("API key").fill("not-a-key-of-any-app");
  await press(page, "Sign in");
  await expectText(page, "[role=alert]", ["No app has this API key."]);
  assert.equal(await page.getByText("development key").count(), 0);
  await signIn(page, ` ${keys.read} `);
  await page.reload();
  await expectText(page, ".callout strong", ["Muted"]);
  assert.deepEqual(await device.storageState({ indexedDB: true }), { cookies: [], origins: [] });

  const other = await device.newPage();
  await other.goto(page.url());
  await other.getByLabel("API key").waitFor();

  const withdrawn = { Authorization: "Bearer a-key-that-was-withdrawn" };
  await page.route("**/v1/**", (route) => route.continue({ headers: withdrawn }));
  await press(page, "Refresh");
  await expectMatch(page, "[role=alert]", /no longer accepts your key/);
  assert.equal(await page.evaluate(() => sessionStorage.length), 0);
});

test("pages through a list, past empty pages, and recovers from a failure", async (t) => {
  const events = Array.from({ length: 60 }, (_, index) => ({
    id: `e${index}`,
    type: "bulk",
    tenant: "busy",
    users: ["u"],
  }));
  await shop.call("POST", "events/batch", { events });
  const { page, proxy } = await open(t, keys.read, "events?tenant=busy");
  const expectRows = (count: number) =>
    expectText(
      page,
      "td a",
      events
        .map(({ id }) => id)
        .reverse()
        .slice(0, count),
    );
  await expectRows(25);
  proxy.faults.refused = /search/;
  await press(page, "Show more");
  await expectMatch(page, "[role=alert]", /HTTP 502/);
  await expectRows(25);
  proxy.faults.refused = undefined;
  await press(page, "Try again");
  await expectRows(50);
  await press(page, "Show more");
  await expectRows(60);
  assert.equal(await page.locator(".more").count(), 0);

  // As on a long history: twelve pages without a match come before the one that has it.
  await page.route("**/v1/users/history?*", (route) => {
    const url = new URL(route.request().url());
    const passed = Number(url.searchParams.get("page"));
    url.searchParams.delete("page");
    return passed < 12
      ? route.fulfill({ json: { items: [], next: `${passed + 1}` } })
      : route.continue({ url: url.href });
  });
  await show(page, "user?tenant=acme&user=ana&event=sale-7");
  await expectText(page, ".empty strong, .callout strong", ["Nothing so far"]);
  await press(page, "Search further");
  await expectText(page, ".empty strong, .callout strong", ["Muted"]);

  proxy.faults.swallowed = /dead-letters/;
  await follow(page, "Dead letters");
  await expectText(page, "main [aria-busy=true] [role=status]", ["Loading…"]);
});

for (const [colorScheme, width] of [
  ["light", 1280],
  ["dark", 320],
] as const) {
  test(`every view fits ${width} px, and gives axe-core nothing to find in the ${colorScheme} theme`, async (t) => {
    const { page } = await open(t, undefined, "", {
      colorScheme,
      viewport: { width, height: 900 },
      reducedMotion: "reduce",
    });
    await page.evaluate(axe.source);
    async function audit(name: string) {
      const { violations } = await page.evaluate<axe.AxeResults>('axe.run({ resultTypes: ["violations"] })');
      assert.deepEqual(
        violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.failureSummary} ${node.html}`)),
        [],
        name,
      );
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} is too wide`);
    }
    await audit("sign-in");
    await signIn(page, keys.all);
    for (const [name, [address, button]] of Object.entries(viewsOf(letter))) {
      await show(page, address);
      if (button) await press(page, button);
      await audit(name);
      if (button) await confirm(page, "Go back");
    }
  });
}

test("is off in serve, and one click away in dev", async (t) => {
  const [serve, dev] = await Promise.all([startGateway(), startGateway({ command: "dev" })]);
  t.after(() => Promise.all([serve.stop(), dev.stop()]));
  assert.equal((await fetch(`${serve.url}/console/`)).status, 404);
  const { page } = await open(t, undefined, "", {}, dev.url);
  await press(page, "Use the development key");
  await expectText(page, "h1", ["Overview"]);
  await settled(page);
  assert.equal(await page.locator("canvas").count(), 2);
});
