import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as settle } from "node:timers/promises";
import type { Action, Filter, Frame, PreferencesPatch, Selection, Verb } from "../src/types.js";
import { generator, idOf } from "./support/model.js";
import { World } from "./support/world.js";

const actions: Action[] = ["seen", "read", "unread", "archive", "unarchive", "delete"];
const filters: Filter[] = [
  {},
  { status: "unread" },
  { status: "read" },
  { status: "archived" },
  { status: "all" },
  { status: "unread", category: "a" },
  { status: "snoozed" },
  { category: ["a", "c"] },
  { status: "archived", category: ["c", "b"] },
];
const categories = ["a", "b", "c"];

async function play(seed: number, tick: (milliseconds: number) => void): Promise<void> {
  const random = generator(seed);
  const pick = <T>(values: readonly T[]) => values[random(values.length)] as T;
  const world = new World();
  const { inbox, store, moves } = world;
  const anId = () => (random(4) && pick(inbox.matching({ status: "all" }))?.id) || idOf(random(inbox.version + 1));
  const selection = (): Selection => (random(4) ? { ids: [anId(), anId()] } : { up_to: anId() });
  const response = (): [Verb, Selection] =>
    pick<[Verb, Selection]>([
      ["click", { ids: [anId()] }],
      ["snooze", { ids: [anId(), anId()], until: pick(["soon", "later"]) }],
      ["choose", { id: anId(), action: pick(["yes", "no"]) }],
    ]);
  const patch = () =>
    pick<PreferencesPatch>([
      { categories: { [pick(categories)]: pick([{ inbox: false }, { inbox: true }, { inbox: null }, null]) } },
      { topics: pick([{ news: { inbox: false } }, null]) },
      { time_zone: pick(["Europe/Berlin", null]) },
    ]);
  const values = [
    { remote: store.preferences, truth: () => inbox.preferences() },
    { remote: store.categoryCounts, truth: () => inbox.countByCategory() },
  ];
  const watchedValues = new Set<(typeof values)[number]>();
  const watchValue = (value: (typeof values)[number]) => watchedValues.add(value) && value.remote.subscribe(() => {});
  const watched = new Set<Filter>();
  const watch = (filter: Filter) => watched.add(filter) && store.list(filter).subscribe(() => {});
  for (let count = random(25); count > 0; count--) inbox.publish(pick(categories));

  const steps: [weight: number, step: () => unknown][] = [
    [8, () => inbox.publish(pick(categories), pick([undefined, undefined, "key"]))],
    [3, () => inbox.edit(anId())],
    [10, () => inbox.act(pick(actions), selection())],
    [6, () => store.act(pick(actions), selection()).catch(() => {})],
    [4, () => inbox.act(...response())],
    [4, () => store.act(...response()).catch(() => {})],
    [2, () => inbox.wake()],
    [3, () => inbox.prefer(patch())],
    [3, () => store.updatePreferences(patch()).catch(() => {})],
    [2, () => watchValue(pick(values))],
    [6, () => watch(pick(filters))],
    [4, () => store.list(pick(filters)).loadMore()],
    [32, () => moves.splice(random(moves.length), 1)[0]?.(random(10) === 0)],
    [24, () => world.stream(random(5) === 0)],
    [32, () => world.receive()],
    [seed % 3 ? 0 : 1, () => inbox.erase()],
    // A tab that shares a connection may miss a frame.
    [seed % 5 ? 0 : 1, () => world.wire.shift()],
  ];
  const weighted = steps.flatMap(([weight, step]) => Array<() => unknown>(weight).fill(step));

  for (let round = 0; round < 3; round++) {
    for (let count = random(100); count > 0; count--) {
      void pick(weighted)();
      if (random(3)) await settle();
    }
    await world.drain();
    for (const filter of watched) {
      const { items, counts, hasMore, loading } = store.list(filter).getSnapshot();
      const expected = inbox.matching(filter);
      assert.deepEqual(items, hasMore ? expected.slice(0, items.length) : expected);
      assert.deepEqual({ ...counts, version: inbox.version }, inbox.counts());
      assert.equal(loading, false);
    }
    // Counts by category are fetched once a burst of frames has been announced.
    tick(50);
    await world.drain();
    for (const { remote, truth } of watchedValues) {
      // A change of preferences moves the inbox's version, but no count.
      const { value, error } = remote.getSnapshot();
      assert.deepEqual([{ ...value, version: 0 }, error], [{ ...truth(), version: 0 }, undefined]);
    }
  }
  for (const filter of watched) {
    const list = store.list(filter);
    while (list.getSnapshot().hasMore) await Promise.all([list.loadMore(), world.drain()]);
    assert.deepEqual(list.getSnapshot().items, inbox.matching(filter));
  }
  store.restart();
}

test("every list, count and preference ends as the gateway has it, however pages, frames, actions and resets interleave", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  for (let seed = 1; seed <= Number(process.env.BELFRY_TEST_SEEDS ?? 1500); seed++) {
    await play(seed, (time) => t.mock.timers.tick(time)).catch((cause) => assert.fail(`seed ${seed}: ${cause.stack}`));
  }
});

async function loadedWorld() {
  const world = new World();
  for (let count = 0; count < 5; count++) world.inbox.publish("a");
  const list = world.store.list();
  list.subscribe(() => {});
  await world.drain();
  return { world, list };
}

test("an action shows at once, never flickers, and is counted once", async () => {
  for (const order of [
    ["reply", "frame"],
    ["frame", "reply"],
  ]) {
    const { world, list } = await loadedWorld();
    const expectRead = () => {
      const { items, counts } = list.getSnapshot();
      assert.deepEqual([items[0]?.read, counts.unread], [true, 4]);
    };
    void world.store.act("read", { ids: [idOf(5)] });
    expectRead();
    await settle();
    world.moves.shift()?.(false);
    world.stream(false);
    for (const arrival of order) {
      if (arrival === "reply") world.moves.shift()?.(false);
      else world.receive();
      await settle();
      expectRead();
    }
  }
});

test("a failed action is taken back, and a later one stays", async () => {
  const { world, list } = await loadedWorld();
  const failing = assert.rejects(world.store.act("archive", { up_to: idOf(5) }), /lost/);
  void world.store.act("read", { ids: [idOf(5)] });
  assert.deepEqual([list.getSnapshot().items, list.getSnapshot().counts.unread], [[], 0]);
  await settle();
  world.moves.shift()?.(true);
  await failing;
  const { items, counts } = list.getSnapshot();
  assert.deepEqual([items.map((item) => item.read), counts.unread], [[true, false, false], 4]);
});

test("an action that waits is not sent after a reset, when its ids may name other items", async () => {
  const { world } = await loadedWorld();
  void world.store.act("seen", { ids: [idOf(1)] });
  const waiting = assert.rejects(world.store.act("delete", { ids: [idOf(1)] }), { reason: "cancelled" });
  await settle();
  world.inbox.erase();
  world.inbox.publish("a");
  world.stream(false);
  world.receive();
  await world.drain();
  await waiting;
  assert.equal(world.inbox.matching({}).length, 1);
});

test("a burst of frames, each in a task of its own, is announced at its start and its end", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const { world, list } = await loadedWorld();
  t.mock.timers.tick(1000);
  t.mock.timers.tick(1000);
  const lengths: number[] = [];
  list.subscribe(() => lengths.push(list.getSnapshot().items.length));
  for (let count = 0; count < 200; count++) world.inbox.publish("a");
  for (world.stream(true); world.wire.length; await settle()) world.receive();
  t.mock.timers.tick(50);
  await settle();
  assert.deepEqual(lengths, [4, 203]);
});

test("an action that is held back shows at once, and is sent only if it stands", async () => {
  for (const stands of [true, false]) {
    const { world, list } = await loadedWorld();
    const done = world.store.act("delete", { ids: [idOf(5)] }, settle(stands));
    assert.equal(list.getSnapshot().items[0]?.id, idOf(4));
    await world.drain();
    await done;
    assert.equal(list.getSnapshot().items[0]?.id, idOf(stands ? 4 : 5));
    assert.equal(world.inbox.matching({}).length, stands ? 4 : 5);
  }
});

test("of the actions to be sent all at once, none is reversed by a later one", async () => {
  const { store } = (await loadedWorld()).world;
  void store.act("archive", { ids: ["1", "2"] });
  void store.act("read", { ids: ["1"] });
  void store.act("unarchive", { ids: ["2"] });
  void store.act("unread", { ids: ["1"] });
  assert.deepEqual(
    store.unanswered().map(({ action, selection }) => `${action} ${selection.ids}`),
    ["archive 1", "unarchive 2", "unread 1"],
  );
});

test("a snooze that is moved or ended before it was answered is not sent on leaving", async () => {
  const { store } = (await loadedWorld()).world;
  void store.act("snooze", { ids: ["1", "2", "3"], until: "soon" });
  void store.act("snooze", { ids: ["1"], until: "later" });
  void store.act("unarchive", { ids: ["2"] });
  assert.deepEqual(
    store.unanswered().map(({ selection }) => selection),
    [{ ids: ["3"], until: "soon" }, { ids: ["1"], until: "later" }, { ids: ["2"] }],
  );
});

test("a choice shows only once the gateway has taken it, and then before its frame", async () => {
  const { world, list } = await loadedWorld();
  const newest = () => [list.getSnapshot().items[0]?.read, list.getSnapshot().items[0]?.chosen];
  void world.store.act("choose", { id: idOf(5), action: "yes" });
  for (let move = 0; move < 2; move++) {
    await settle();
    assert.deepEqual(newest(), [true, undefined]);
    world.moves.shift()?.(false);
  }
  await settle();
  assert.deepEqual(newest(), [true, "yes"]);
});

test("preferences follow frames without a request, and a failed patch is taken back while a later one stays", async () => {
  const { world } = await loadedWorld();
  const { inbox, store, moves } = world;
  store.preferences.subscribe(() => {});
  await world.drain();
  const shown = () => store.preferences.getSnapshot().value?.categories;
  inbox.prefer({ categories: { a: { inbox: false } } });
  world.stream(false);
  world.receive();
  await settle();
  assert.deepEqual([shown(), moves.length], [{ a: { inbox: false } }, 0]);

  const failing = assert.rejects(store.updatePreferences({ categories: null }), /lost/);
  const odd = JSON.parse('{"__proto__": {"inbox": false}}');
  void store.updatePreferences({ categories: odd });
  assert.deepEqual(shown(), odd);
  await settle();
  moves.shift()?.(true);
  await failing;
  assert.deepEqual(Object.keys(shown() ?? {}), ["a", "__proto__"]);
});

test("categories in any order, or one alone, name the same list", async () => {
  const { store } = new World();
  assert.equal(store.list({ category: ["b", "a", "b"] }), store.list({ category: ["a", "b"] }));
  assert.equal(store.list({ category: "a" }), store.list({ category: ["a"] }));
  assert.equal(store.list({ category: [] }), store.list());
});

test("an unknown action lists again", async () => {
  const { world, list } = await loadedWorld();
  world.inbox.act("delete", { ids: [idOf(5)] });
  world.stream(false);
  Object.assign(world.wire[0]?.frame ?? {}, { action: "snooze" });
  await world.drain();
  assert.equal(list.getSnapshot().items[0]?.id, idOf(4));
});

test("a snapshot is the same object until what it shows changes", async () => {
  const { world, list } = await loadedWorld();
  const before = list.getSnapshot();
  world.stream(true);
  world.receive();
  assert.equal(list.getSnapshot(), before);
  world.inbox.publish("a");
  await world.drain();
  assert.notEqual(list.getSnapshot(), before);
  assert.equal(list.getSnapshot().items[1], before.items[0]);
});

test("a notification is new once, even if a tab that was behind takes over and sends it again", async () => {
  const { world, list } = await loadedWorld();
  const { inbox, store } = world;
  const behind = inbox.place();
  inbox.publish("a");
  const [notification] = inbox.live(inbox.version) as [Frame];
  assert.equal(store.apply(notification, behind.cursor), true);
  store.apply({ kind: "hello", connection: "", heartbeat: 1, ...behind }, behind.cursor);
  assert.equal(store.apply(notification, behind.cursor), false);
  await world.drain();
  assert.equal(list.getSnapshot().items[0]?.id, idOf(6));
});
