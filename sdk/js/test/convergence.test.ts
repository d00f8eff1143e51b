import assert from "node:assert/strict";
import { after, test } from "node:test";
import { type Action, Belfry, type Filter } from "../src/index.js";
import { Publisher } from "../src/server/index.js";
import { eventually } from "./support/eventually.js";
import { apiKey, invitation, signToken, startGateway } from "./support/gateway.js";
import { generator } from "./support/model.js";

const gateway = await startGateway();
after(() => gateway.stop());
const backend = new Publisher({ url: gateway.url, apiKey });

const actions: Action[] = ["seen", "read", "unread", "archive", "unarchive", "delete"];
const categories = ["comments", "mentions", "security"];
const filters: Filter[] = [{ status: "all" }, {}, { status: "snoozed" }, { category: ["comments", "security"] }];

/** Once its lists have loaded, empty, it gets nothing but its stream. */
async function openFramesOnly(user: string, transport: "sse" | "poll") {
  let loaded = false;
  const client = new Belfry({
    url: gateway.url,
    transports: [transport],
    getToken: () => signToken({ sub: user }),
    fetch: (url, request) =>
      loaded && /\/inbox(\?|\/preferences)/.test(`${url}`)
        ? Promise.reject(new Error("frames only"))
        : fetch(url, request),
  });
  client.connect();
  await eventually(() => client.getSnapshot().connection.status, "online");
  const lists = filters.map((filter) => client.list(filter));
  for (const view of [...lists, client.preferences, client.categoryCounts]) view.subscribe(() => {});
  await eventually(
    () => !!client.preferences.getSnapshot().value && lists.every((list) => !list.getSnapshot().loading),
    true,
  );
  loaded = true;
  return client;
}

for (const [seed, transport] of [
  [1, "sse"],
  [2, "poll"],
] as const) {
  test(`a client built from frames alone equals the gateway's lists, counts and preferences, over ${transport}`, async (t) => {
    const user = `frames-${seed}`;
    const random = generator(seed);
    const pick = <T>(values: readonly T[]) => values[random(values.length)] as T;
    const client = await openFramesOnly(user, transport);
    t.after(() => client.close());
    const inbox = backend.inbox(user);
    const anItem = async () => pick((await inbox.list({ status: "all", limit: 6 })).items);
    const publish = () =>
      backend.publish({
        ...invitation,
        type: "test",
        users: [user],
        category: pick(categories),
        ...pick([{}, { key: "thread", group_title: "{count} of them" }]),
      });
    const steps: ((item: { id: string; event_id: string; chosen?: string }) => unknown)[] = [
      publish,
      publish,
      publish,
      ({ id }) => inbox.act(pick(actions), id),
      ({ id }) => inbox.act(pick(actions.slice(0, -1)), { upTo: id }),
      ({ id }) => inbox.act("unarchive", id),
      ({ id }) => inbox.click(id),
      ({ id, chosen }) => inbox.choose(id, chosen ?? pick(["accept", "decline"])),
      ({ id }) => inbox.snooze(id, new Date(Date.now() + 3_600_000)),
      ({ event_id }) => backend.edit(event_id, { title: `edit ${random(99)}`, actor: { id: random(99) } }),
      () =>
        inbox.updatePreferences({ categories: { [pick(["comments", "*"])]: { inbox: pick([false, true, null]) } } }),
      () => pick([() => client.pause(), () => client.connect()])(),
    ];

    for (let round = 0; round < 4; round++) {
      for (let count = 0; count < 25; count++) {
        const item = await anItem();
        await (item ? pick(steps)(item) : publish());
      }
      client.connect();
      for (const filter of filters) {
        const { items, counts } = await inbox.list({ ...filter, limit: 200 });
        await eventually(() => client.list(filter).getSnapshot().items, items);
        await eventually(() => client.getSnapshot().counts, { unread: counts.unread, unseen: counts.unseen });
      }
      await eventually(() => client.preferences.getSnapshot().value, await inbox.getPreferences());
      const { categories } = await gateway.call<{ categories?: object }>(
        "GET",
        `inbox/counts?by=category&user=${user}`,
      );
      await eventually(() => client.categoryCounts.getSnapshot().value?.categories, categories);
    }
  });
}

test("of two devices that choose differently at once, one wins, and both show its choice", async (t) => {
  const devices = await Promise.all([openFramesOnly("two", "sse"), openFramesOnly("two", "poll")]);
  t.after(() => devices.map((device) => device.close()));
  await gateway.publish("two", invitation);
  const id = `${(await gateway.inbox("two")).items[0]?.id}`;
  const outcomes = await Promise.all(
    ["accept", "decline"].map((action, index) =>
      devices[index]?.choose(id, action).then(
        () => action,
        (error) => error.reason,
      ),
    ),
  );
  const winner = (await gateway.inbox("two")).items[0]?.chosen;
  assert.deepEqual(outcomes.sort(), [winner, "already_chosen"].sort());
  await eventually(() => devices.map((device) => device.getSnapshot().items[0]?.chosen), [winner, winner]);
});

test("bad input is refused by name, and taken back", async (t) => {
  const client = new Belfry({ url: gateway.url, getToken: () => signToken({ sub: "bad" }) });
  t.after(() => client.close());
  await gateway.publish("bad", invitation);
  for (const view of [client, client.preferences]) view.subscribe(() => {});
  client.connect();
  const before = [(await gateway.inbox("bad")).items, await client.getPreferences()] as const;
  const id = `${before[0][0]?.id}`;
  for (const until of [new Date(0), new Date("never"), "soon"]) await assert.rejects(client.snooze(id, until), /until/);
  await assert.rejects(client.choose(id, "maybe"), /action/);
  await assert.rejects(client.updatePreferences({ time_zone: "Mars/Olympus" }), /time_zone/);
  await assert.rejects(client.updatePreferences({ categories: { security: { inbox: false } } }), /security/);
  await eventually(() => [client.getSnapshot().items, client.preferences.getSnapshot().value], before);
});
