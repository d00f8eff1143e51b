// The inbox of a project-management product: actors, buttons, groups, snoozes and preferences.
import { writeFile } from "node:fs/promises";
import type { BrowserContextOptions, Page } from "playwright-core";
import { eventually } from "../../test/support/eventually.js";
import { invitation } from "../../test/support/gateway.js";
import { arabic } from "../../test/support/translation.js";
import { ago, appOf, contactSheet, gateway, openPanel, proxy, save, site, snap, snippet, visit } from "./studio.js";

const english = {
  export: ["Your export is ready", "tasks.csv has 1,248 rows."],
  comment: ["{count} new comments on Pricing page", "Chloe: Can we move the review to Tuesday?"],
  mention: ["Ana mentioned you in Launch plan", "Can you check the dates before Friday?"],
  invitation: [invitation.title, "Accept", "Accepted", "Decline", "Declined"],
  names: ["Chloe Martin", "Ben Okafor", "Pricing page"],
};
const inArabic: typeof english = {
  export: ["ملف التصدير جاهز", "يحتوي الملف على 1248 صفًا."],
  comment: ["{count} تعليقات جديدة على صفحة الأسعار", "ليلى: هل ننقل المراجعة إلى الثلاثاء؟"],
  mention: ["أشارت إليك آنا في خطة الإطلاق", "هل يمكنك مراجعة المواعيد قبل الجمعة؟"],
  invitation: ["دعاك عمر إلى مراجعة التصميم", "قبول", "تم القبول", "رفض", "تم الرفض"],
  names: ["ليلى حسن", "عمر سعيد", "صفحة الأسعار"],
};

const text = ([title, body]: string[]) => ({ title, body });

function invitationIn({ invitation: [title, accept, accepted, decline, declined], names }: typeof english) {
  const actions = [
    { id: "accept", label: accept, style: "primary", done: accepted },
    { id: "decline", label: decline, done: declined },
  ];
  return { title, category: "invitations", actor: { name: names[1] }, actions };
}

async function fill(user: string, texts = english): Promise<void> {
  const topic = `pricing/${user}`;
  await gateway.call("POST", `topics/members?topic=${topic}`, { add: [user] });
  await gateway.publish(user, { ...text(texts.export), occurred_at: ago(3000) });
  await gateway.call("POST", `inbox/read?user=${user}`, { up_to: (await gateway.inbox(user)).items[0]?.id });
  const [group_title, body] = texts.comment;
  const comment = { users: undefined, topic, key: "pricing", group_title, body, category: "comments" };
  await gateway.publish(user, ...Array(4).fill({ ...comment, actor: { name: texts.names[0] }, occurred_at: ago(130) }));
  await eventually(async () => (await gateway.inbox(user)).items[0]?.count, 4);
  const ana = { name: "Ana Lima", avatar_url: `${gateway.url}/dev/static/avatar.svg` };
  const mention = { ...text(texts.mention), category: "mentions", actor: ana, occurred_at: ago(12) };
  await gateway.publish(user, mention, invitationIn(texts));
}

const setStrings = (page: Page, strings: object) =>
  page.locator("belfry-inbox").evaluateAll((all, strings) => {
    for (const inbox of all) Object.assign(inbox, { strings });
  }, strings);

/** Walks through every state on one device, and saves them as a contact sheet. */
export async function teamSheet(user: string, options: BrowserContextOptions, rtl = false): Promise<void> {
  const texts = rtl ? inArabic : english;
  await fill(user, texts);
  const page = await visit(appOf(user), options);
  if (rtl) await page.evaluate(() => void Object.assign(document.documentElement, { dir: "rtl", lang: "ar" }));
  await setStrings(page, { ...(rtl && arabic), topic: { [`pricing/${user}`]: texts.names[2] } });
  const pictures = new Map<string, Buffer>();
  async function take(name: string, selector: string): Promise<void> {
    await page.locator(selector).first().waitFor();
    pictures.set(name, await snap(page));
  }
  const press = (selector: string, index = 0) => page.locator(selector).nth(index).dispatchEvent("click");

  await openPanel(page);
  await take("list", ".avatar img");
  await page.locator("[part=more]").nth(2).click();
  await take("menu", ".for-mute");
  await press(".for-mute");
  await press("[part=more]", 2);
  await press(".for-clock", 1);
  proxy.faults.refused = /choose/;
  await press(".action");
  await take("snoozed, and a choice that failed", ".note:not(:empty)");
  proxy.faults.refused = undefined;
  await page.evaluate(() => document.querySelector("belfry-inbox")?.client?.pause());
  await gateway.call("POST", `inbox/choose?user=${user}`, {
    id: (await gateway.inbox(user)).items[0]?.id,
    action: "decline",
  });
  await press(".action");
  await page.evaluate(() => document.querySelector("belfry-inbox")?.client?.connect());
  await page.locator("belfry-inbox").evaluate((inbox) => inbox.setAttribute("tabs", "mentions, comments"));
  await take("tabs, and answered elsewhere", "#panel:has(.outcome):not(:has(.notice)) #tab-1[data-count]");
  await gateway.publish(user, { ...text(texts.mention), users: undefined, topic: `pricing/${user}` });
  await press("[role=tab]", 4);
  await take("archive, with snoozed and muted", "ul:has([part=muted]):has([part=snoozed])");
  await press("[part=settings]");
  await press("td input", 0);
  await press("td input", 5);
  await take("preferences", "td input:not(:checked)");
  await press(".quiet:not([part]) input");
  await page.locator(".fields").scrollIntoViewIfNeeded();
  await take("quiet hours", ".fields");
  await page.keyboard.press("Escape");
  await gateway.publish(user, text(texts.export), invitationIn(texts), invitationIn(texts));
  await page.locator(".toast").nth(2).waitFor();
  await press(".action");
  await take("toasts", ".toast .outcome");
  await page.context().close();
  await save(`team-${user}`, await contactSheet(pictures, 4));
}

/** Writes the README's picture: the bell with an item's menu open, beside a settings page. */
export async function readmePicture(): Promise<void> {
  await fill("readme");
  const preferences = { categories: { comments: { push: false }, mentions: { email: false } } };
  await gateway.call("PATCH", "inbox/preferences?user=readme", preferences);
  site.files.set(
    "/readme",
    `<!doctype html><html lang="en"><body style="margin: 12px 24px; background: #f4f5f8">${snippet("readme", 'tabs="mentions, comments"')}
    <div style="position: absolute; top: 60px; left: 448px; width: 340px">${snippet("readme", 'inline view="preferences"')}</div>`,
  );
  const page = await visit(`${site.origin}/readme`, { viewport: { width: 812, height: 668 }, deviceScaleFactor: 2 });
  await setStrings(page, { topic: { "pricing/readme": "Pricing page" } });
  await page.locator("[part=push]").waitFor();
  await page.locator(".bell").first().click();
  await page.locator(".avatar img").waitFor();
  await page.locator("#tab-1[data-count]").first().waitFor();
  await page.locator("[part=more]").nth(2).click();
  await page.locator(".for-clock").nth(1).hover();
  await writeFile(new URL("../../../../docs/images/inbox.png", import.meta.url), await snap(page));
  await page.context().close();
}
