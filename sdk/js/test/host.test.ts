import assert from "node:assert/strict";
import { describe, test } from "node:test";
import axe from "axe-core";
import type { Page } from "playwright-core";
import { expectRows, expectText, setUp } from "./support/browser.js";
import { eventually } from "./support/eventually.js";
import { invitation, numbered } from "./support/gateway.js";
import { bundleApp } from "./support/react.js";
import { arabic } from "./support/translation.js";

const { site, scene } = await setUp({ command: "dev" });

const setStrings = (page: Page, strings: object) =>
  page.locator("belfry-inbox").evaluate((inbox, strings) => void Object.assign(inbox, { strings }), strings);

const radix = `import * as Dialog from "@radix-ui/react-dialog";
  import { createRoot } from "react-dom/client";
  const inside = document.querySelector("#inside");
  createRoot(document.body.appendChild(document.createElement("div"))).render(
    <Dialog.Root>
      <Dialog.Trigger>Settings</Dialog.Trigger>
      <Dialog.Portal>
        <Dialog.Overlay style={{ position: "fixed", inset: 0 }} />
        <Dialog.Content className="modal" style={{ position: "fixed", top: 20, transform: "scale(1)" }}>
          <Dialog.Title>Settings</Dialog.Title>
          <Dialog.Close>Done</Dialog.Close>
          <div ref={(place) => place?.append(inside)} />
        </Dialog.Content>
      </Dialog.Portal>
    </Dialog.Root>);`;
site.files.set("/radix.js", await bundleApp(radix, "browser"));

const modals = {
  native: (inside: string) => `<button onclick="modal.showModal()">Settings</button>
    <dialog id="modal" class="modal" style="margin-top: 20px"><button onclick="modal.close()">Done</button>${inside}</dialog>`,
  Radix: (inside: string) => `<div id="inside">${inside}</div><script src="/radix.js"></script>`,
};

describe("on a host's page, the element", { concurrency: 2 }, () => {
  for (const [name, modal] of Object.entries(modals)) {
    test(`scrolls, closes by itself and has usable toasts inside a ${name} modal`, async (t) => {
      const { openInbox, publish } = await scene(t);
      await publish(...numbered(25));
      const page = await openInbox("", modal);
      await page.getByRole("button", { name: "Settings" }).click();
      await page.locator(".bell").click();
      await page.getByText("item 24").hover();
      await page.mouse.wheel(0, 200);
      await eventually(() => page.getByRole("tabpanel").evaluate((view) => view.scrollTop > 0), true);
      await page.keyboard.press("Escape");
      await page.locator("#panel").waitFor({ state: "hidden" });
      await publish("news");
      await page.getByRole("button", { name: "Dismiss" }).click();
      assert.ok(await page.locator(".modal").isVisible());
      await page.keyboard.press("Escape");
      await page.locator(".modal").waitFor({ state: "hidden" });
    });

    test(`keeps its toasts until a ${name} modal over it has gone`, async (t) => {
      const { openInbox, publish } = await scene(t);
      const page = await openInbox("", (inbox) => inbox + modal(""));
      await page.getByRole("button", { name: "Settings" }).click();
      await publish("news");
      await expectText(page, ".badge", ["1"]);
      assert.equal(await page.locator(".toast").isVisible(), false);
      await page.getByRole("button", { name: "Done" }).click();
      await page.locator(".toast .title").click();
      await expectText(page, ".badge:visible", []);
    });
  }

  test("looks the same under any styles of the page's", async (t) => {
    const { openInbox, publish } = await scene(t);
    await publish({ title: "A title", body: "A body" });
    const hostile = `<style>
      @property --text { syntax: "<length>"; inherits: false; initial-value: 0px }
      body { --accent: 210 40% 96%; --radius: red; text-shadow: 1px 1px red; word-spacing: 9px; text-indent: 2em; cursor: wait;
        font: italic small-caps 30px/3 serif; -webkit-text-fill-color: red; -webkit-text-stroke: 1px; word-break: break-all }
    </style>`;
    const looks = [];
    for (const styles of ["", hostile]) {
      const page = await openInbox("", (inbox) => styles + inbox);
      await page.keyboard.press("Tab");
      assert.match(await page.locator(".bell").evaluate((bell) => getComputedStyle(bell).outline), /solid 2px/);
      await page.keyboard.press("Enter");
      await expectRows(page, ["A title"]);
      looks.push(
        await page.locator(".badge, h2, .title, .body, #all").evaluateAll((parts) =>
          parts.map((part) => {
            const style = getComputedStyle(part);
            return [...style].flatMap((name) =>
              name.startsWith("--") ? [] : `${name}: ${style.getPropertyValue(name)}`,
            );
          }),
        ),
      );
    }
    assert.deepEqual(looks[1], looks[0]);
    // The language chooses between Chinese and Japanese forms of a character.
    assert.ok(looks[0]?.[0]?.includes('-webkit-locale: "en"'));
  });

  test("opens its panel at the bell under any zoom", async (t) => {
    const { openInbox } = await scene(t);
    for (const styles of ["html { zoom: 0.8 }", "header { zoom: 1.5 }"]) {
      const page = await openInbox(
        "open",
        (inbox) => `<style>${styles}</style><header align="right">${inbox}</header>`,
      );
      await eventually(async () => {
        const [bell, panel] = await Promise.all([".bell", "#panel"].map((part) => page.locator(part).boundingBox()));
        assert.ok(bell && panel);
        const gaps = [bell.x + bell.width - panel.x - panel.width, panel.y - bell.y - bell.height - 8];
        return gaps.map((gap) => Math.abs(gap) < 3);
      }, [true, true]);
    }
  });

  test("takes every text as a plain string, and its own for one that is missing", async (t) => {
    const { openInbox, publish } = await scene(t);
    await publish("one");
    const page = await openInbox();
    await setStrings(page, { bell: "Meldungen", title: undefined, all: null });
    await page.getByRole("button", { name: "Meldungen", exact: true }).click();
    await page.getByRole("dialog", { name: "Notifications" }).getByRole("tab", { name: "All" }).waitFor();
    await setStrings(page, { bell: "{count} ungelesen" });
    await page.getByRole("button", { name: "1 ungelesen" }).waitFor();
  });

  test("fits 320 px in Arabic", async (t) => {
    const { openInbox, publish } = await scene(t, undefined, { viewport: { width: 320, height: 568 } });
    await publish("تم شحن طلبك", "سيصل يوم الجمعة");
    const page = await openInbox("open", (inbox) => `<div dir="rtl" lang="ar">${inbox}</div>`);
    await setStrings(page, arabic);
    await page.getByRole("button", { name: arabic.archive }).first().click();
    const cutOff = await page.locator("#panel :is(button, h2, time):visible").evaluateAll((parts) =>
      parts
        .filter((part) => {
          const { left, right } = part.getBoundingClientRect();
          return left < 8 || right > 312 || part.scrollWidth > part.clientWidth + 1;
        })
        .map((part) => part.outerHTML),
    );
    assert.deepEqual(cutOff, []);
  });

  test("gives the focus back when its toasts are dismissed by keyboard", async (t) => {
    const { openInbox, publish } = await scene(t);
    const page = await openInbox("", (inbox) => `${inbox}<input>`);
    for (const keys of [["Enter", "Enter"], ["Escape"]]) {
      await page.locator("input").focus();
      await publish("one", "two");
      await expectText(page, ".toast .title", ["one", "two"]);
      await page.keyboard.press("Shift+Tab");
      for (const key of keys) await page.keyboard.press(key);
      assert.deepEqual([await page.locator(".toast").count(), await page.locator("input:focus").count()], [0, 1]);
    }
  });

  for (const colorScheme of ["light", "dark"] as const) {
    test(`gives axe-core nothing to find in the ${colorScheme} theme`, async (t) => {
      const { openInbox, proxy, publish } = await scene(t, undefined, { colorScheme, reducedMotion: "reduce" });
      const app = (inbox: string) => `<meta name="color-scheme" content="light dark"><main><h1>App</h1>${inbox}</main>`;
      const page = await openInbox("", app);
      await page.evaluate(axe.source);
      async function audit(state: string): Promise<void> {
        await page.locator(state).first().waitFor();
        const { violations } = await page.evaluate<axe.AxeResults>("axe.run()");
        const found = violations.flatMap(({ id, nodes }) =>
          nodes.map((node) => `${id}: ${node.failureSummary} ${node.html}`),
        );
        assert.deepEqual(found, [], state);
      }

      await publish(
        { title: "A link", body: "Its body", url: "/1" },
        { title: "No link", body: "Its body" },
        { ...invitation, category: "invitations" },
      );
      await audit(".toast");
      await page.locator(".bell").click();
      await page.getByRole("button", { name: "Mark as read" }).last().click();
      await audit(".item");
      await page.getByRole("button", { name: "Accept" }).click();
      await page.getByRole("button", { name: "Snooze or mute" }).first().click();
      await audit(".for-mute");
      await page.getByRole("button", { name: "Preferences" }).click();
      await page.getByRole("switch", { name: "Quiet hours" }).click();
      await page.locator("[part=push]").waitFor();
      await audit(".fields");
      await page.getByRole("button", { name: "Back" }).click();
      await page.getByRole("tab", { name: "Archived" }).click();
      await audit(".blank");
      await page.getByRole("tab", { name: "All" }).click();
      await page.getByRole("button", { name: "Archive" }).first().click();
      await page.getByRole("button", { name: "Undo" }).focus();
      await audit(".undo");
      await page.locator("belfry-inbox").evaluate((inbox) => inbox.setAttribute("inline", ""));
      proxy.faults.refused = /./;
      proxy.dropAll();
      await audit(".notice");
    });
  }
});
