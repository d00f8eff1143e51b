// Writes each state of the element, and the playground, to screenshots/ for a person to look at, and the README's
// picture to docs/images. Arguments pick the pictures whose names contain one of them.
import type { BrowserContextOptions, Page } from "playwright-core";
import type { BelfryInbox } from "../../src/element/index.js";
import { eventually } from "../../test/support/eventually.js";
import { numbered } from "../../test/support/gateway.js";
import { arabic } from "../../test/support/translation.js";
import { ago, appOf, gateway, openPanel, proxy, save, site, snap, snippet, stop, visit } from "./studio.js";
import { readmePicture, teamSheet } from "./team.js";

const parts = process.argv.slice(2);
const wanted = (name: string) => !parts.length || parts.some((part) => name.includes(part));

const everyday = [
  { title: "Your export is ready", body: "orders.csv has 12,408 rows.", occurred_at: ago(3000) },
  { title: "Invoice 2041 was paid", body: "€1,250.00 is on its way to your account.", occurred_at: ago(200) },
  { title: "3 new comments on “Launch plan”", body: "Can we move the review to Tuesday?", occurred_at: ago(12) },
  { title: "Your order has shipped", body: "It arrives on Friday.", url: "/orders/981" },
];
const awkward = [
  { type: "no.title.or.body" },
  { body: "A body without a title." },
  { title: "تم شحن طلبك", body: "سيصل يوم الجمعة." },
  { title: "W".repeat(300), body: `https://example.test/${"path".repeat(100)}` },
  { title: "A very long title that goes on. ".repeat(20), body: "Its body has\nseveral lines. ".repeat(20) },
];

const crowded = [
  { category: "comments", actor: { id: "nameless" }, title: "An actor without a name" },
  {
    category: "mentions",
    actor: { name: "Wilhelmina Wolfeschlegelsteinhausen", avatar_url: "/missing.png" },
    title: "A request with three long answers",
    actions: [
      { id: "yes", label: "Approve the whole request as it stands today", style: "primary" },
      { id: "later", label: "Ask for changes" },
      { id: "no", label: "Reject", style: "danger" },
    ],
  },
];

const desktop = { viewport: { width: 560, height: 660 } };
const phone = { viewport: { width: 360, height: 660 }, isMobile: true, hasTouch: true };
const tiny = { ...phone, viewport: { width: 320, height: 568 } };
const dark = { colorScheme: "dark" } as const;

async function shoot(name: string, url: string, options: BrowserContextOptions, pose: (page: Page) => Promise<void>) {
  if (!wanted(name)) return;
  const page = await visit(url, options);
  await pose(page);
  await save(name, await snap(page));
  await page.context().close();
}

async function archiveOne(page: Page): Promise<void> {
  await openPanel(page);
  await page.locator(".tools button").nth(4).click();
}

async function scrollToEnd(page: Page): Promise<void> {
  await openPanel(page);
  await eventually(async () => {
    const rows = await page.locator(".item").count();
    await page.getByRole("tabpanel").evaluate((view) => view.scrollTo(0, view.scrollHeight));
    return rows;
  }, 200);
}

async function publishFromForm(page: Page): Promise<void> {
  for (const [index, name] of ["Mention", "Invitation"].entries()) {
    await page.getByRole("button", { name, exact: true }).click();
    await page.getByRole("button", { name: "Publish", exact: true }).click();
    await eventually(() => page.locator("[data-kind=notification]").count(), 2 * (index + 1));
  }
}

try {
  await gateway.publish("demo", ...everyday);
  await gateway.call("POST", "inbox/read?user=demo", { up_to: (await gateway.inbox("demo")).items[2]?.id });
  await gateway.publish("many", ...numbered(200));
  await gateway.publish("long", ...awkward);

  if (wanted("readme")) await readmePicture();
  const narrow = { viewport: { width: 440, height: 660 } };
  for (const [name, options] of Object.entries({ light: narrow, dark: { ...narrow, ...dark }, phone, rtl: phone })) {
    if (wanted(`team-${name}`)) await teamSheet(name, options, name === "rtl");
  }
  await shoot("light", appOf("demo"), desktop, async (page) => {
    await openPanel(page);
    await page.locator(".item").nth(1).hover();
  });
  await shoot("dark", appOf("demo"), { ...desktop, ...dark }, openPanel);
  await shoot("phone", appOf("demo"), phone, openPanel);
  await shoot("empty", appOf("nobody"), desktop, openPanel);
  await shoot("many", appOf("many"), desktop, scrollToEnd);
  await shoot("long", appOf("long"), desktop, openPanel);
  await shoot("crowded", appOf("crowded", 'tabs="mentions, comments, invitations, security"'), tiny, async (page) => {
    await gateway.publish("crowded", ...crowded);
    await openPanel(page);
    await page.locator("#tab-1[data-count]").waitFor();
  });
  await shoot("own-rows", appOf("demo"), desktop, async (page) => {
    await page.addStyleTag({
      content: "q { display: block; padding: 8px 12px; border-radius: 8px; background: #fde68a }",
    });
    await page.locator("belfry-inbox").evaluate((inbox: BelfryInbox) => {
      inbox.renderItem = ({ body, url }) =>
        url ? null : Object.assign(document.createElement("q"), { textContent: body });
    });
    await openPanel(page);
    await page.locator(".item").nth(1).hover();
  });
  await shoot("toasts", appOf("toasts"), desktop, async (page) => {
    await gateway.publish("toasts", ...awkward.slice(-1), ...everyday.slice(-2));
    await page.locator(".toast").nth(2).waitFor();
    await page.locator(".toast").first().click();
  });
  for (const user of ["undo", "arabic", "modal"]) await gateway.publish(user, ...everyday, ...awkward.slice(2, 3));
  await shoot("undo", appOf("undo"), desktop, archiveOne);
  await shoot("arabic", appOf("arabic"), tiny, async (page) => {
    await page.locator("belfry-inbox").evaluate((inbox, strings) => {
      Object.assign(document.documentElement, { dir: "rtl", lang: "ar" });
      Object.assign(inbox, { strings });
    }, arabic);
    await archiveOne(page);
  });
  const modal = `<!doctype html><meta name="color-scheme" content="light dark">
    <dialog style="width: 70%; height: 200px; margin-top: 30px">Settings ${snippet("modal")}</dialog>
    <script>document.querySelector("dialog").showModal()</script>`;
  site.files.set("/modal", modal);
  await shoot("modal", `${site.origin}/modal`, { ...desktop, ...dark }, archiveOne);
  await shoot("offline", appOf("demo"), desktop, async (page) => {
    await openPanel(page);
    proxy.faults.swallowed = /v1\/inbox\?/;
    await page.evaluate(() => document.querySelector("belfry-inbox")?.client?.pause());
    await page.getByRole("tab", { name: "Archived" }).click();
  });
  const wide = { viewport: { width: 1360, height: 1060 } };
  await shoot("playground", gateway.url, wide, publishFromForm);
  await shoot("playground-dark", gateway.url, { viewport: { width: 1360, height: 1500 }, ...dark }, async (page) => {
    await publishFromForm(page);
    await page.getByRole("button", { name: "Push", exact: true }).click();
    await page.getByRole("button", { name: "Edit" }).first().click();
  });
  await shoot("playground-phone", gateway.url, { ...phone, viewport: { width: 360, height: 2600 } }, publishFromForm);
} finally {
  await stop();
}
