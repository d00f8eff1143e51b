import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { type TestContext, test } from "node:test";
import { expectRows, expectText, setUp } from "./support/browser.js";
import { eventually } from "./support/eventually.js";
import { invitation, signToken } from "./support/gateway.js";
import { exampleIn } from "./support/manual.js";
import { bundleApp } from "./support/react.js";

const { gateway, site, scene } = await setUp({ command: "dev" });

/** Renders a module's `App` in Node, and hydrates it in a page whose global `root` is React's. */
async function hydrate(t: TestContext, user: string, app: string) {
  const tree = "<StrictMode><App /></StrictMode>";
  const common = `${app}\nimport { StrictMode } from "react";`;
  const [input, script] = await Promise.all([
    bundleApp(
      `${common} import { renderToString } from "react-dom/server"; console.log(renderToString(${tree}))`,
      "node",
    ),
    bundleApp(
      `${common} import { hydrateRoot } from "react-dom/client";
      globalThis.root = hydrateRoot(document.querySelector("#app"), ${tree})`,
      "browser",
    ),
  ]);
  const html = execFileSync(process.execPath, { input, encoding: "utf8" }).trim();
  site.files.set(`/${user}.js`, script);
  const { open, device, publish } = await scene(t, user);
  const complaints: string[] = [];
  device.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
  await publish({ title: "before", url: "/orders/1" });
  const page = await open(`<div id="app">${html}</div><script src="/${user}.js"></script>`);
  return { html, page, publish, complaints };
}

test("the manual's example is rendered on a server, hydrates, and closes its one connection at the end", async (t) => {
  const { html, page, publish, complaints } = await hydrate(
    t,
    "demo",
    await exampleIn("sdk-js.md", "tsx", gateway.url),
  );
  assert.match(html, /<belfry-inbox><\/belfry-inbox>/);
  await expectText(page, ".badge", ["1"]);
  await publish("after");
  await page.getByRole("heading", { name: "2 unread" }).waitFor();
  await page.locator("main > button", { hasText: "before" }).click();
  await page.getByRole("button", { name: "Notifications, 1 unread" }).click();
  await expectText(page, ".unread .title", ["after"]);
  await eventually(() => gateway.connections("demo"), 1);
  await page.evaluate("root.unmount()");
  await eventually(() => gateway.connections("demo"), 0);
  assert.deepEqual(complaints, []);
});

test("<BelfryInbox> connects by its props, and passes on texts and events", async (t) => {
  site.files.set("/token", signToken({ sub: "props" }));
  const { page, complaints } = await hydrate(
    t,
    "props",
    `import { useState } from "react";
    import { BelfryInbox } from "@belfry-gateway/client/react";
    function App() {
      const [route, setRoute] = useState("/");
      const navigate = (event) => { event.preventDefault(); setRoute(event.detail.item.url); };
      return <BelfryInbox url="${gateway.url}" tokenUrl="/token" inline cookie={false} className="mine"
        strings={{ title: route }} onOpen={navigate} />;
    }`,
  );
  await expectRows(page, ["before"]);
  await page.getByRole("link").click();
  await expectText(page, ".mine h2", ["/orders/1"]);
  assert.deepEqual(complaints, []);
});

test("useInbox hydrates from a client that has changed meanwhile, and leaves the app's connection open", async (t) => {
  const { page, complaints } = await hydrate(
    t,
    "early",
    `import { Belfry } from "@belfry-gateway/client";
    import { useInbox } from "@belfry-gateway/client/react";
    globalThis.client = new Belfry({ url: "${gateway.url}", getToken: () => "${signToken({ sub: "early" })}" });
    if (globalThis.document) client.connect();
    function App() {
      const { connection, items } = useInbox(client, { status: "unread" });
      return <p>{connection.status} {items.length}</p>;
    }`,
  );
  await expectText(page, "p", ["online 1"]);
  await page.evaluate("root.unmount()");
  assert.equal(await page.evaluate(() => client.getSnapshot().connection.status), "online");
  assert.deepEqual(complaints, []);
});

test("renderItem draws with React's state and context, beside hooks for choices, badges and preferences", async (t) => {
  const { page, publish, complaints } = await hydrate(
    t,
    "rows",
    `import { createContext, useContext, useState } from "react";
    import { Belfry } from "@belfry-gateway/client";
    import { BelfryInbox, useCategoryCounts, useInbox, usePreferences } from "@belfry-gateway/client/react";
    const belfry = new Belfry({ url: "${gateway.url}", getToken: () => "${signToken({ sub: "rows" })}" });
    const Greeting = createContext("");
    function Row({ item }) {
      const [likes, setLikes] = useState(0);
      return <p>{useContext(Greeting)} {item.title} {item.chosen} <button onClick={() => setLikes(likes + 1)}>Likes: {likes}</button></p>;
    }
    function App() {
      const { items, choose } = useInbox(belfry);
      const { preferences, update } = usePreferences(belfry);
      return <Greeting value="Hello">
        <BelfryInbox client={belfry} inline tabs={["mentions"]} renderItem={(item) => item.category && <Row item={item} />} />
        <output>{useCategoryCounts(belfry).mentions?.unread ?? 0} {preferences?.time_zone ?? "nowhere"}</output>
        <button onClick={() => { choose(items[0].id, "accept"); update({ time_zone: "Europe/Oslo" }); }}>Go</button>
      </Greeting>;
    }`,
  );
  await publish({ ...invitation, title: "you", category: "mentions" });
  await page.getByRole("button", { name: "Likes: 0" }).click();
  await expectText(page, ".title:visible", ["before"]);
  await expectText(page, "output", ["1 nowhere"]);
  await page.getByRole("button", { name: "Go" }).press("Enter");
  await expectText(page, "[slot]", ["Hello you accept Likes: 1"]);
  await expectText(page, "output", ["0 Europe/Oslo"]);
  await page.getByRole("tab", { name: "Archived" }).click();
  await expectText(page, "[slot]", []);
  assert.deepEqual(complaints, []);
});
