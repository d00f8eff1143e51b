import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { curlCommand } from "../console/composer/curl.js";
import { blankDraft, type Draft, readUsers, writeUser } from "../console/composer/draft.js";
import { eventJson, requireComplete } from "../console/composer/event.js";

const now = Date.parse("2030-01-07T09:00:00Z");
const draftWith = (fields: Partial<Draft>) => ({ ...blankDraft, type: "t", users: "ana", ...fields });
const eventWith = (fields: Partial<Draft>) => JSON.parse(eventJson(draftWith(fields), now));

test("any one user survives the Users field", () => {
  for (const user of ["ana", "Lima, Ana", " ana ", "[7]", 'a"b']) assert.deepEqual(readUsers(writeUser(user)), [user]);
});

test("space around a pasted name is no part of it", () => {
  assert.deepEqual(eventWith({ tenant: "acme ", type: " t", users: " ana\n" }), {
    type: "t",
    tenant: "acme",
    users: ["ana"],
  });
});

test("a time may be a distance from now, and anything else goes to the gateway as typed", () => {
  for (const [typed, sent] of Object.entries({
    "90s": "2030-01-07T09:01:30.000Z",
    "+1h 30m": "2030-01-07T10:30:00.000Z",
    "-1.5d": "2030-01-05T21:00:00.000Z",
    " 2030-01-07 09:00+01 ": "2030-01-07 09:00+01",
    "99999999999d": "99999999999d",
    "5": "5",
  })) {
    assert.equal(eventWith({ deliverAt: typed }).deliver_at, sent);
  }
});

test("fields that the form hides are not sent", () => {
  const hidden = { topic: "p", except: "ben", key: "k", groupTitle: "g", deliverAt: "5s" };
  const steps = [{ after: "5s", via: "push", unless: "", digest: "" }];
  assert.deepEqual(eventWith({ ...hidden, steps, delivery: "live" }), { type: "t", users: ["ana"], delivery: "live" });
  assert.deepEqual(eventWith({ audience: "everyone", topic: "p" }), { type: "t", everyone: true });
});

test("an event can do without its category's steps", () => {
  assert.deepEqual([eventWith({}).escalate, eventWith({ withoutSteps: "none" }).escalate], [undefined, []]);
});

test("what is missing or is not JSON is named", () => {
  assert.throws(() => requireComplete(draftWith({ users: " , " })), { field: "users" });
  assert.throws(() => requireComplete(draftWith({ audience: "topic" })), { field: "topic" });
  assert.throws(() => eventWith({ users: '["ana"' }), { field: "users" });
  assert.throws(() => eventWith({ data: '1, "everyone": true' }), { field: "data" });
});

test("without a key, the curl line takes the shell's, and gives the shell nothing else to expand", () => {
  const body = JSON.stringify({ title: "it's $HOME `id` \\ \"x\" '' !" });
  const script = `curl() { printf '%s\\n' "$@"; }\n${curlCommand("http://127.0.0.1:1/a b", body)}`;
  const words = execFileSync("/bin/sh", ["-c", script], { env: { BELFRY_API_KEY: "k" }, encoding: "utf8" }).split("\n");
  assert.deepEqual(
    [words[0], words[2], words[6]],
    ["http://127.0.0.1:1/a b/v1/events", "Authorization: Bearer k", body],
  );
});
