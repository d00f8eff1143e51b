import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { text } from "node:stream/consumers";
import { after, describe, test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { type NewEvent, Publisher, signToken } from "../src/server/index.js";
import { eventually } from "./support/eventually.js";
import { apiKey, jwtSecret, startGateway } from "./support/gateway.js";
import { exampleIn } from "./support/manual.js";
import { startSite } from "./support/servers.js";

const [gateway, site] = await Promise.all([startGateway(), startSite()]);
after(() => Promise.all([gateway.stop(), site.stop()]));

async function python(program: string, ...args: string[]) {
  const cwd = fileURLToPath(new URL("../../python", import.meta.url));
  const env = { PATH: process.env.PATH, BELFRY_API_KEY: apiKey, BELFRY_JWT_SECRET: jwtSecret };
  return JSON.parse((await promisify(execFile)("python3", ["-B", "-c", program, ...args], { cwd, env })).stdout);
}

interface Backend {
  /** Gives the reply, or the failure's id and status. */
  publish(url: string, event: NewEvent): Promise<{ id: string; status?: string | number; replayed?: boolean }>;
  token(user: string, tenant: string): Promise<string>;
}

const backends: Record<string, Backend> = {
  Node: {
    publish: (url, event) =>
      new Publisher({ url, apiKey: `${apiKey}\n`, retries: 2 })
        .publish(event)
        .catch(({ id, status }) => ({ id, status })),
    token: async (user, tenant) => signToken({ secret: `${jwtSecret}\n`, user, tenant }),
  },
  Python: {
    publish: (url, event) =>
      python(
        `import belfry, json, sys
try: print(json.dumps(belfry.publish(sys.argv[1], "${apiKey}\\n", json.loads(sys.argv[2]), retries=2)))
except belfry.PublishError as error: print(json.dumps({"id": error.id, "status": error.status}))`,
        url,
        JSON.stringify(event),
      ),
    token: (user, tenant) =>
      python(
        `import belfry, json, sys; print(json.dumps(belfry.sign_token("${jwtSecret}\\n", *sys.argv[1:])))`,
        user,
        tenant,
      ),
  },
};

/** A way to the gateway on which each try meets the next fault: a status, or a reply that is lost or cut short. */
function unreliable(faults: (number | "lost" | "cut")[], retryAfter = "0") {
  const prefix = `/${randomUUID()}`;
  const tries: string[] = [];
  site.routes.set(`${prefix}/v1/events`, async (incoming, reply) => {
    const body = await text(incoming);
    const fault = faults[tries.push(body) - 1];
    if (typeof fault === "number") return reply.writeHead(fault, { "Retry-After": retryAfter }).end("<h1>No</h1>");
    const headers = { Authorization: `${incoming.headers.authorization}` };
    const answer = await fetch(`${gateway.url}/v1/events`, { method: "POST", headers, body });
    if (fault === "lost") return reply.destroy();
    if (fault === "cut") return reply.writeHead(answer.status).write("{", () => reply.destroy());
    return reply.writeHead(answer.status).end(await answer.text());
  });
  return { url: `${site.origin}${prefix}/`, tries };
}

const inboxOf = async (token: string) =>
  (await fetch(`${gateway.url}/v1/inbox`, { headers: { Authorization: `Bearer ${token}` } })).json();

for (const [name, backend] of Object.entries(backends)) {
  describe(`a ${name} backend`, { concurrency: true }, () => {
    test("stores an event once although replies are lost, and signs a token that finds it", async () => {
      const user = `Zoë/${name}`;
      const { url, tries } = unreliable(["lost", "cut"]);
      const { status, replayed } = await backend.publish(url, {
        type: "t",
        tenant: "acme",
        users: [user],
        title: "🔔",
      });
      assert.deepEqual([status, replayed, tries.length], ["stored", true, 3]);
      const { tenant, items } = await inboxOf(await backend.token(user, "acme"));
      assert.deepEqual([tenant, items.length, items[0].title], ["acme", 1, "🔔"]);
    });

    test("gives up with the id that it used", async () => {
      const { url, tries } = unreliable([503, 502, 504]);
      const { id, status } = await backend.publish(url, { type: "t", users: ["1"] });
      assert.deepEqual([status, tries.map((body) => JSON.parse(body).id)], [504, [id, id, id]]);
    });

    test("repeats neither a bad event nor one that must wait an hour", async () => {
      for (const [{ url, tries }, expected] of [
        [unreliable([]), 400],
        [unreliable([429], "3600"), 429],
      ] as const) {
        assert.deepEqual([(await backend.publish(url, { type: "t" })).status, tries.length], [expected, 1]);
      }
    });

    test("repeats a live event only if it certainly was not sent", async () => {
      const { url, tries } = unreliable([429, "lost"]);
      const { status } = await backend.publish(url, { type: "t", users: ["1"], delivery: "live" });
      assert.deepEqual([status ?? undefined, tries.length], [undefined, 2]);
    });

    test("signs no token for an empty user or tenant", async () => {
      await assert.rejects(backend.token("", "acme"), /user/);
      await assert.rejects(backend.token("1", ""), /tenant/);
    });
  });
}

test("the manual's Python example runs", async () => {
  const { status, token } = await python(await exampleIn("sdk-server.md", "python", gateway.url));
  assert.deepEqual([status, (await inboxOf(token)).items.length], ["stored", 1]);
});

test("the manual's comment reaches the project, except who wrote it", async () => {
  const belfry = new Publisher({ url: gateway.url, apiKey });
  const example = await exampleIn("sdk-server.md", "ts", gateway.url, 1);
  const run = new Function("belfry", `return (async () => { ${example} })()`);
  for (let count = 0; count < 2; count++) await run(belfry);
  const titles = async (user: number) =>
    (await belfry.inbox(user).list({ category: "comments" })).items.map((item) => item.title);
  await eventually(() => Promise.all([41, 42].map(titles)), [[], ["2 new comments on Launch plan"]]);
});

test("Node's publisher takes dates and integers, and names what is wrong", async () => {
  const publisher = new Publisher({ url: gateway.url, apiKey });
  await publisher.publish({ type: "t", users: [2n ** 60n], occurred_at: new Date(1e12) });
  const { items } = await inboxOf(signToken({ secret: jwtSecret, user: 2n ** 60n }));
  assert.equal(Date.parse(items[0].occurred_at), 1e12);

  await assert.rejects(publisher.publish({ type: "t", users: [2 ** 60] }), /users\[0\] must/);
  await assert.rejects(publisher.publish({ id: "mine", type: "a b", users: [1] }), {
    id: "mine",
    reason: "invalid_field",
  });
  assert.throws(() => new Publisher({ url: "localhost:8080", apiKey }), /url must/);
  assert.throws(() => new Publisher({ url: gateway.url, apiKey: undefined }), /apiKey is missing/);
  assert.throws(() => signToken({ secret: jwtSecret, user: 1, expiresIn: "1h" as never }), /expiresIn must/);

  site.routes.set("/silent/v1/events", () => {});
  const impatient = new Publisher({ url: `${site.origin}/silent`, apiKey, retries: 0, timeout: 20 });
  await assert.rejects(impatient.publish({ type: "t", users: [1] }), { reason: "timeout" });
});

test("a token names the audience in the app's claim", () => {
  const token = signToken({ secret: jwtSecret, user: 1, audience: "shop", audienceClaim: "azp" });
  const { azp, aud } = JSON.parse(Buffer.from(token.split(".")[1] ?? "", "base64url").toString());
  assert.deepEqual([azp, aud], ["shop", undefined]);
});

test("Node's publisher tells a topic except its actor, moves a schedule, and peeks without creating an inbox", async () => {
  const publisher = new Publisher({ url: gateway.url, apiKey });
  const scope = { tenant: 7 };
  const [actor, other] = [publisher.inbox(1, scope), publisher.inbox(2, scope)];
  assert.equal((await actor.list({ peek: true })).cursor, undefined);
  const project = publisher.topic("project/7", scope);
  await project.add([1, 2, 3]);
  await project.remove([3]);
  assert.deepEqual(
    [(await other.topics()).topics, (await publisher.inbox(3, scope).topics()).topics],
    [["project/7"], []],
  );

  const { id } = await publisher.publish({
    ...scope,
    type: "t",
    topic: "project/7",
    except: [1],
    actor: { id: 1, name: "Ana", avatar_url: null },
    deliver_at: new Date(Date.now() + 3_600_000),
  });
  await assert.rejects(publisher.edit(id, { deliver_at: new Date("never") }, scope), /deliver_at is an invalid date/);
  await publisher.edit(id, { deliver_at: new Date() }, scope);
  await eventually(async () => (await other.list()).items.map((item) => item.actor), [{ id: "1", name: "Ana" }]);
  assert.deepEqual((await actor.list()).items, []);
  await assert.rejects(publisher.edit(id, { deliver_at: new Date() }, scope), { reason: "not_scheduled" });
  await publisher.retract(id, scope);
  assert.deepEqual((await other.list()).items, []);

  assert.throws(() => publisher.inbox(1, { tenant: "" }), /tenant must/);
  await assert.rejects(new Publisher({ url: site.origin, apiKey }).retract(id), { reason: "bad_reply" });
});
