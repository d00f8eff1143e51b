import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { expectStatus, expectTitles, setUp, snapshotOf } from "./support/browser.js";
import { eventually } from "./support/eventually.js";
import { signToken } from "./support/gateway.js";

const { gateway, scene } = await setUp();

describe("a connection", { concurrency: 3 }, () => {
  for (const transport of ["websocket", "sse", "poll"] as const) {
    test(`over ${transport} delivers, acks, and resumes after a spell of 502`, async (t) => {
      const { openClient, proxy, publish, user } = await scene(t);
      await publish("old");
      const page = await openClient({ transports: [transport] });
      await expectStatus(page, "online");
      await publish({ id: user, title: "new" });
      await expectTitles(page, ["new", "old"]);
      await eventually(
        async () => (await gateway.call<{ delivered: number }>("GET", `events?id=${user}`)).delivered,
        1,
      );

      proxy.faults.refused = /./;
      proxy.dropAll();
      await expectStatus(page, "offline");
      await publish("missed");
      proxy.faults.refused = undefined;
      await expectStatus(page, "online");
      await expectTitles(page, ["missed", "new", "old"]);
      assert.deepEqual(await page.evaluate(() => heard), ["new", "missed (replayed)"]);
      assert.deepEqual((await snapshotOf(page)).counts, { unread: 3, unseen: 3 });
    });

    test(`over ${transport} outlives tokens that last 5 s`, async (t) => {
      const { openClient, publish } = await scene(t);
      const page = await openClient({ transports: [transport] }, 5);
      await expectStatus(page, "online");
      const sent: string[] = [];
      for (const end = Date.now() + 7000; Date.now() < end; await page.waitForTimeout(200)) {
        sent.push(`item ${sent.length}`);
        await publish(sent.at(-1) ?? "");
      }
      await eventually(() => page.evaluate(() => heard.map((title) => title.replace(" (replayed)", ""))), sent);
      await eventually(() => page.evaluate(() => frameKinds.includes("authenticated")), transport === "websocket");
    });
  }

  test("falls back to SSE, then past a proxy that holds SSE back to long poll, and returns", async (t) => {
    const { openClient, proxy, publish } = await scene(t);
    proxy.faults.refused = /v1\/ws/;
    const page = await openClient({ timeout: 3000 });
    /** A busy machine may time a good transport out too, and then `retry` starts another round. */
    const expectTransport = (name: string, retry?: () => unknown) =>
      eventually(async () => {
        const { transport } = (await snapshotOf(page)).connection;
        if (transport && transport !== name) await retry?.();
        return transport;
      }, name);
    await expectTransport("sse", () => proxy.dropAll());
    await publish("first");

    proxy.faults.swallowed = /v1\/sse/;
    proxy.dropAll();
    await expectTransport("poll");
    await publish("second");
    await expectTitles(page, ["second", "first"]);

    proxy.faults.refused = undefined;
    await expectTransport("websocket", () => page.evaluate(() => dispatchEvent(new Event("online"))));
  });

  test("over websocket alone follows a cookie to another user when it reconnects", async (t) => {
    const { open, device, proxy, user } = await scene(t);
    const second = `${user}-second`;
    const logIn = (sub: string) => device.addCookies([{ name: "session", value: signToken({ sub }), url: proxy.url }]);
    await logIn(user);
    const page = await open(`<script src="${gateway.url}/sdk/belfry.js"></script><script>
      client = new Belfry({ url: "${proxy.url}", transports: ["websocket"] });
      client.connect();
    </script>`);
    await expectStatus(page, "online");
    await logIn(second);
    proxy.dropAll();
    await eventually(() => Promise.all([user, second].map(gateway.connections)), [0, 1]);
  });

  test("stays away once the backend disconnects it, until connect()", async (t) => {
    const { openClient, publish, user } = await scene(t);
    const page = await openClient();
    await expectStatus(page, "online");
    await gateway.call("POST", `users/disconnect?user=${user}`);
    await expectStatus(page, "closed");
    await page.evaluate(() => dispatchEvent(new Event("online")));
    assert.equal(await page.evaluate(() => client.getSnapshot().connection.error?.reason), "disconnected");
    await publish("meanwhile");
    await page.evaluate(() => client.connect());
    await expectTitles(page, ["meanwhile"]);
  });
});
