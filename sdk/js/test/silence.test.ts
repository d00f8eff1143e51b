import { describe, test } from "node:test";
import { expectStatus, setUp } from "./support/browser.js";
import { eventually } from "./support/eventually.js";

const { scene } = await setUp({ heartbeat: "1s" });

describe("a connection", { concurrency: 3 }, () => {
  for (const transport of ["websocket", "sse"] as const) {
    test(`over ${transport} notices a proxy that goes silent without closing`, async (t) => {
      const { openClient, proxy, publish } = await scene(t);
      const page = await openClient({ transports: [transport] });
      await expectStatus(page, "online");
      proxy.goSilent();
      await publish("unheard");
      await eventually(() => page.evaluate(() => heard), ["unheard (replayed)"]);
    });
  }

  test("over poll notices a proxy that goes silent without closing", async (t) => {
    const { openClient, device, proxy, publish } = await scene(t);
    await device.clock.install();
    const page = await openClient({ transports: ["poll"] });
    const waitingPolls = () => proxy.requests.filter((line) => /^GET .*wait=25/.test(line)).length;
    await eventually(waitingPolls, 1);
    proxy.faults.swallowed = /v1\/poll/;
    await publish("heard");
    await eventually(waitingPolls, 2);
    proxy.faults.swallowed = undefined;
    await publish("unheard");
    // A poll may rightly be silent for 25 s.
    await device.clock.fastForward(36_000);
    await eventually(() => page.evaluate(() => heard), ["heard", "unheard (replayed)"]);
  });
});
