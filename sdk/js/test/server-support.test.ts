import assert from "node:assert/strict";
import { createECDH, randomBytes } from "node:crypto";
import { after, test } from "node:test";
import { type ExportRecord, type NewEvent, Publisher } from "../src/server/index.js";
import { apiKey, startGateway } from "./support/gateway.js";
import { startSite } from "./support/servers.js";

const site = await startSite();
const vapid = createECDH("prime256v1");
vapid.setPrivateKey(Buffer.alloc(32, 7));
const gateway = await startGateway({
  env: {
    BELFRY_PUSH_PRIVATE_KEY: vapid.getPrivateKey("base64url"),
    BELFRY_PUSH_SUBJECT: "mailto:ops@example.com",
    BELFRY_PUSH_ALLOWED_ORIGINS: site.origin,
    BELFRY_TENANT_RATE: "0.01",
    BELFRY_TENANT_BURST: "6",
  },
});
after(() => Promise.all([gateway.stop(), site.stop()]));
const belfry = new Publisher({ url: gateway.url, apiKey });

const recordsOf = (lines: string): ExportRecord[] =>
  lines
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));

test("an import keeps its past, tells each event's fate, and is safe to repeat", async () => {
  const [tenant, created_at] = [7, new Date(1e12)];
  const past = { type: "old", tenant, users: [42], title: "Old", created_at, read: true };
  const [undated, first, bad] = await belfry.import([
    { ...past, created_at: new Date("x") },
    past,
    { ...past, type: "not a type" },
  ]);
  assert.match(`${undated?.error?.message}`, /created_at is an invalid date/);
  assert.deepEqual([first?.status, bad?.error?.reason], ["stored", "invalid_field"]);
  const again = await belfry.import(Array(6).fill(past));
  assert.deepEqual([again[0]?.id, again[0]?.replayed], [first?.id, true]);
  assert.equal(again[5]?.error?.reason, "rate_limited");
  assert.ok(Number(again[5]?.error?.retryAfter) >= 1000);
  assert.deepEqual(await belfry.import([]), []);

  const inbox = belfry.inbox(42, { tenant });
  const { items } = await inbox.history({ type: "old", since: created_at });
  assert.deepEqual(
    items.map((item) => [item.read, item.created_at]),
    [[true, "2001-09-09T01:46:40Z"]],
  );
  assert.deepEqual((await inbox.history({ until: created_at })).items, []);
  assert.equal((await belfry.searchEvents({ tenant, status: "stored" })).items[0]?.title, "Old");
  assert.deepEqual((await belfry.users({ tenant, prefix: "4" })).users, ["42"]);
  assert.ok((await belfry.tenants()).tenants.includes("7"));
});

test("a backend sets the ways to reach a user, and exports them", async () => {
  assert.equal(await belfry.pushKey(), vapid.getPublicKey("base64url"));
  assert.deepEqual((await belfry.key()).channels, ["push"]);
  const inbox = belfry.inbox("ana");
  assert.deepEqual(await inbox.getProfile(), {});
  await inbox.setProfile({ email: "ana@example.com", name: null });
  assert.deepEqual(await inbox.getProfile(), { email: "ana@example.com" });
  const endpoint = `${site.origin}/push/1`;
  const keys = {
    p256dh: createECDH("prime256v1").generateKeys("base64url"),
    auth: randomBytes(16).toString("base64url"),
  };
  await inbox.addPushSubscription({ endpoint, expirationTime: null, keys });

  await belfry.publish({ type: "t", users: ["ana"], escalate: [{ after: "1h", via: "push" }] });
  await assert.rejects(belfry.publish({ type: "t", users: ["ana"], escalate: [{ after: "1h", via: "email" }] }), {
    status: 400,
  });
  const { minutes } = await belfry.stats();
  assert.equal(minutes.filter(({ events }) => events === 1).length, 1);

  const kinds = async () => recordsOf(await inbox.export()).map(({ kind }) => kind);
  assert.deepEqual(await kinds(), ["item", "profile", "subscription", "end"]);
  await inbox.removePushSubscription(endpoint);
  assert.deepEqual(await kinds(), ["item", "profile", "end"]);
});

test("an export without its last line is fetched again, and a page is not taken for one", async () => {
  const [topic, end] = ['{"kind":"topic","topic":"t"}\n', '{"kind":"end","records":1}\n'];
  const bodies = [topic, topic + end];
  site.routes.set("/v1/users/export?user=1", (_, reply) => {
    reply.writeHead(200, { "Content-Type": "application/x-ndjson" }).end(bodies.shift());
  });
  const elsewhere = new Publisher({ url: site.origin, apiKey });
  assert.equal(await elsewhere.inbox(1).export(), topic + end);
  await assert.rejects(elsewhere.inbox(2).export(), { reason: "bad_reply" });
  await assert.rejects(elsewhere.inbox(2).getProfile(), { reason: "bad_reply" });
});

test("a program that reads the one step of a NewEvent keeps compiling", async () => {
  const event: NewEvent = { type: "t", users: ["bo"], escalate: { after: "10m" } };
  const delay: string = event.escalate ? event.escalate.after : "never";
  await assert.rejects(belfry.publish({ ...event, escalate: { after: delay } }), /webhook/);
});
