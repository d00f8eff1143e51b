import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { after, test } from "node:test";
import { gzipSync } from "node:zlib";
import { bundle, servedFile, servedScripts } from "../scripts/bundle.js";
import { Belfry, type Options } from "../src/index.js";
import { identityOf } from "../src/tokens.js";
import { eventually } from "./support/eventually.js";
import { signToken, startGateway } from "./support/gateway.js";

const gateway = await startGateway();
after(() => gateway.stop());

test("the client is at most 10 KiB gzipped, and 25 KiB with the element", async (t) => {
  for (const [code, kibibytes] of [
    [await bundle("index.ts", "esm"), 10],
    [await bundle("script.ts", "iife"), 25],
  ] as const) {
    const { length } = gzipSync(code);
    t.diagnostic(`${length} bytes, of ${kibibytes} KiB`);
    assert.ok(length <= kibibytes * 1024);
  }
});

for (const [name, [entry, format]] of Object.entries(servedScripts)) {
  test(`the gateway serves the current ${name}`, async () => {
    const committed = await readFile(servedFile(name), "utf8");
    assert.ok(committed === (await bundle(entry, format)), "the bundle is stale: run `npm run build`");
    const reply = await fetch(`${gateway.url}/sdk/${name}`);
    assert.equal(reply.headers.get("Content-Type"), "text/javascript; charset=utf-8");
    assert.ok(committed === (await reply.text()));
    const headers = { "If-None-Match": reply.headers.get("ETag") ?? "" };
    assert.equal((await fetch(reply.url, { headers })).status, 304);
  });
}

test("the element's module loads without a DOM", async () => {
  assert.equal(typeof (await import("../src/element/index.js")).BelfryInbox, "function");
});

test("the client works in Node, and gets past a failing getToken and an expired token", async (t) => {
  const tokens = [() => Promise.reject(new Error("not now")), () => signToken({ sub: "node" }, -60)];
  const getToken = () => tokens.shift()?.() ?? signToken({ sub: "node" });
  const client = new Belfry({ url: `${gateway.url}/`, getToken });
  t.after(() => client.close());
  const live: unknown[] = [];
  client.on("live", (event) => live.push(event.title));
  client.subscribe(() => {});
  client.connect();
  await eventually(() => client.getSnapshot().connection.status, "online");
  await gateway.publish("node", "Zoë\n🔔", { title: "typing", delivery: "live" });
  await eventually(() => [client.getSnapshot().items[0]?.title, live], ["Zoë\n🔔", ["typing"]]);
  await client.markAllRead();
  assert.equal((await gateway.inbox("node")).counts.unread, 0);
});

test("a token that is none is named as the cause", async (t) => {
  const client = new Belfry({ url: gateway.url, getToken: () => undefined as never });
  t.after(() => client.close());
  client.connect();
  await eventually(() => client.getSnapshot().connection.error?.message, "getToken must return a JWT");
});

test("bad options are refused by name", () => {
  const bad = [{ url: "" }, { url: "localhost:8080" }, { getToken: "eyJ" }, { transports: ["ws"] }, { pageSize: 201 }];
  for (const options of bad) {
    assert.throws(() => new Belfry({ url: "/", ...options } as Options), new RegExp(`${Object.keys(options)} must`));
  }
});

test("tokens have one identity only if no claim could name another inbox", () => {
  const of = (claims: string) => identityOf(`e30.${Buffer.from(claims).toString("base64url")}.`);
  assert.equal(of('{"sub":"Zoë","org":"a","exp":1,"jti":"x"}'), of('{"org":"a","sub":"Zoë","exp":2,"jti":"y"}'));
  assert.notEqual(of('{"sub":"1","org":"a"}'), of('{"sub":"1","org":"b"}'));
  assert.notEqual(of('{"sub":9007199254740993}'), of('{"sub":9007199254740992}'));
});
