// A gateway with the console, two apps and a source, and a story in it for support to look into.
import { randomBytes, randomUUID } from "node:crypto";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { components } from "../../src/schema.js";
import { eventually } from "./eventually.js";
import { apiKey, startGateway } from "./gateway.js";
import { startRedis } from "./redis.js";
import { startSite } from "./servers.js";

type Schemas = components["schemas"];

/** `blog` is of another app. */
export const keys = { all: apiKey, read: randomUUID(), publish: randomUUID(), blog: randomUUID() };

export const longName = `user-${"0123456789".repeat(12)}`;

export const inSeconds = (seconds: number) => new Date(Date.now() + seconds * 1000).toISOString();

export type Shop = Awaited<ReturnType<typeof startShop>>;

export async function startShop() {
  const [redis, backend, directory] = await Promise.all([
    startRedis(),
    startSite(),
    mkdtemp(join(tmpdir(), "belfry-shop-")),
  ]);
  const shop = {
    api_keys: [
      { name: "operations", key: keys.all, scopes: ["publish", "read", "manage"] },
      { name: "support", key: keys.read, scopes: ["read"] },
      { name: "backend", key: keys.publish, scopes: ["publish"] },
    ],
    jwt: { secrets: [randomUUID()] },
    webhook: { url: `${backend.origin}/hook`, secrets: [`whsec_${randomBytes(32).toString("base64")}`] },
    categories: { offers: { label: "Offers" }, orders: { label: "Orders" } },
  };
  const blog = { api_keys: [keys.blog], jwt: { secrets: [randomUUID()] } };
  const sources = [{ name: "orders", app: "shop", stream: "orders", redis_url: redis.url }];
  const config = join(directory, "belfry.yaml");
  await writeFile(config, JSON.stringify({ console: true, apps: { shop, blog }, sources }));
  const unset = { BELFRY_API_KEY: "", BELFRY_JWT_SECRET: "", BELFRY_JWT_COOKIE: "", BELFRY_ALLOWED_ORIGINS: "" };
  const gateway = await startGateway({ env: { BELFRY_CONFIG: config, ...unset } });

  async function text(method: string, path: string, body?: object | string): Promise<string> {
    const reply = await fetch(`${gateway.url}/v1/${path}`, {
      method,
      headers: { Authorization: `Bearer ${keys.all}` },
      body: typeof body === "object" ? JSON.stringify(body) : body,
    });
    if (!reply.ok) throw new Error(`${method} ${path}: ${await reply.text()}`);
    return reply.text();
  }
  const call = async <T>(method: string, path: string, body?: object | string) =>
    JSON.parse((await text(method, path, body)) || "null") as T;
  const letters = async () => (await call<Schemas["DeadLetterPage"]>("GET", "dead-letters")).items;

  return {
    url: gateway.url,
    text,
    call,
    letters,
    publish: (event: object) => call("POST", "events", { type: "note", tenant: "acme", ...event }),
    /** Puts a faulty message in the source, and returns its dead letter's id. */
    async deadLetter(message: string): Promise<string> {
      await redis.command("XADD", "orders", "*", "event", message);
      const find = async () => (await letters()).find(({ payload }) => payload === message);
      await eventually(async () => Boolean(await find()), true);
      return (await find())?.id as string;
    },
    async stop() {
      await gateway.stop().finally(() => [redis.stop(), backend.stop()]);
      await rm(directory, { recursive: true });
    },
  };
}

/** Gives the user ana of the tenant acme an item of every fate. Returns the id of a dead letter. */
export async function tellStory({ publish, call, deadLetter }: Shop): Promise<string> {
  const ana = "tenant=acme&user=ana";
  const toAna = (id: string, type: string, title: string, more?: object) =>
    publish({ id, type, title, users: ["ana"], ...more });
  const history = async (id: string) =>
    (await call<Schemas["HistoryPage"]>("GET", `users/history?${ana}&event_id=${id}`)).items[0];
  const act = async (action: string, id: string) =>
    call("POST", `inbox/${action}?${ana}`, { ids: [(await history(id))?.id] });

  await call("PUT", `users/profile?${ana}`, { name: "Ana Lima", email: "ana@example.com" });
  await call("PATCH", `inbox/preferences?${ana}`, {
    categories: { offers: { inbox: false }, orders: { email: false } },
    quiet_hours: { from: "22:00", to: "07:00" },
    time_zone: "Europe/Lisbon",
  });
  for (const topic of ["store/lisbon", "wishlist/204"])
    await call("POST", `topics/members?tenant=acme&topic=${topic}`, { add: ["ana", "ben"] });

  await toAna("survey-12", "survey.opened", "How did we do?");
  await call("DELETE", "events?tenant=acme&id=survey-12");
  await toAna("code-5521", "login.code", "Your sign-in code", { expires_at: inSeconds(3) });
  await toAna("order-981-packed", "order.packed", "Your order is packed", { key: "order-981" });
  await toAna("sale-7", "offer.started", "20% off boots this weekend", { category: "offers" });
  await toAna("invoice-2041", "invoice.due", "Invoice 2041 is due on Friday", { users: ["ana", "ben"] });
  await act("seen", "invoice-2041");
  await act("delete", "invoice-2041");
  await toAna("order-981-shipped", "order.shipped", "Your order has shipped", {
    key: "order-981",
    category: "orders",
    body: "It arrives on Friday.",
    url: "/orders/981",
    data: { order: 981, carrier: "CTT", parcels: 2 },
    escalate: [{ after: "0s", via: "webhook" }],
  });
  await publish({
    id: "refund-77",
    type: "refund.paid",
    title: "Your refund is on its way",
    users: ["ben", "chloe", "anand"],
  });
  await toAna("renewal-3", "plan.renews", "Your plan renews tomorrow", { deliver_at: inSeconds(86_400) });
  await publish({
    tenant: "globex",
    id: "f".repeat(200),
    type: "t".repeat(128),
    title: "W".repeat(500),
    users: [longName],
  });
  await publish({ tenant: "globex", title: "تم شحن طلبك", users: [longName] });

  const letter = await deadLetter(
    '{"type": "order.paid", "tenant": "acme", "user": "chloe", "title": "We have your payment"}',
  );
  await eventually(async () => (await history("order-981-shipped"))?.reach[0]?.outcome, "sent");
  await act("click", "order-981-shipped");
  await eventually(async () => (await history("code-5521"))?.removed_reason, "expired");
  return letter;
}
