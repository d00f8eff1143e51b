import type { Schemas } from "../../api.js";
import { fromLocalInput, plural, timeOf, timeZone, toLocalInput } from "../../format.js";
import { indented, parseExact } from "../../json.js";
import { useSession } from "../../session.js";
import { Action, type Values } from "../../ui/dialog.js";
import type { Which } from "./parts.js";

const texts = [
  { name: "title", label: "Title" },
  { name: "body", label: "Body" },
  { name: "url", label: "Link" },
] as const;

/** `none` is what an emptied field is sent as. The API cannot remove `data`, only empty it. */
const documents = [
  { name: "data", label: "Data", none: "{}" },
  { name: "actor", label: "Actor", none: "{}" },
  { name: "actions", label: "Buttons", none: "[]" },
] as const;

export function Edit({ which, event }: { which: Which; event: Schemas["StoredEvent"] }) {
  const { api } = useSession();
  // A text area holds every line break as \n, which must not count as an edit.
  const textOf = (name: (typeof texts)[number]["name"]) => (event[name] ?? "").replace(/\r\n?/g, "\n");
  const documentOf = (name: (typeof documents)[number]["name"]) =>
    event[name] === undefined ? "" : indented(event[name]);

  // Only what was changed is sent, and JSON as it was typed.
  async function save(values: Values) {
    const members: string[] = [];
    for (const { name } of texts) {
      if (values(name) !== textOf(name)) members.push(`"${name}":${JSON.stringify(values(name))}`);
    }
    for (const { name, label, none } of documents) {
      const typed = values(name).trim();
      if (typed === documentOf(name)) continue;
      try {
        members.push(`"${name}":${typed && parseExact(typed) !== null ? typed : none}`);
      } catch (error) {
        throw new Error(`${label} is not valid JSON: ${(error as Error).message}`);
      }
    }
    if (!members.length) return "Nothing was changed.";
    await api.send("PATCH", "events", { query: which, body: `{${members}}` });
    return "The event was edited.";
  }

  return (
    <Action label="Edit" title="Edit the event" confirm="Save" perform={save}>
      <p class="muted">It changes in every inbox. Items keep their place and state, and nobody is alerted.</p>
      {texts.map(({ name, label }) => (
        <label key={name}>
          {label} <textarea name={name} dir="auto" rows={1} defaultValue={textOf(name)} />
        </label>
      ))}
      {documents.map(({ name, label }) => (
        <label key={name}>
          {label}, as JSON{" "}
          <textarea name={name} class="code" rows={2} spellcheck={false} defaultValue={documentOf(name)} />
        </label>
      ))}
    </Action>
  );
}

export function Reschedule({ which, due }: { which: Which; due?: string }) {
  const { api } = useSession();
  async function move(values: Values) {
    const deliver_at = fromLocalInput(values("due"));
    await api.send("PATCH", "events", { query: which, body: JSON.stringify({ deliver_at }) });
    return Date.parse(deliver_at) > Date.now()
      ? `The event is now due on ${timeOf(deliver_at)}.`
      : "The event is being sent.";
  }
  return (
    <Action label="Reschedule" title="Move the delivery" confirm="Reschedule" perform={move}>
      <label>
        Deliver at, in {timeZone}
        <input name="due" type="datetime-local" step={1} required defaultValue={toLocalInput(due)} />
      </label>
      <p class="muted">A time that has passed sends it now.</p>
    </Action>
  );
}

export function Retract({ which, scheduled, recipients }: { which: Which; scheduled: boolean; recipients: number }) {
  const { api, refresh } = useSession();
  async function retract() {
    // The page may be older than the delivery, and retracting is more than was agreed to.
    if (scheduled && !["scheduled", "retracted"].includes((await api.get("events", which)).status)) {
      refresh();
      throw new Error("It is too late to cancel: the delivery has begun. You can still retract the event.");
    }
    await api.send("DELETE", "events", { query: which });
    return scheduled ? "The schedule was cancelled." : "The event was retracted.";
  }
  const label = scheduled ? "Cancel the schedule" : "Retract";
  return (
    <Action
      label={label}
      title={`${scheduled ? "Cancel" : "Retract"} ${which.id}?`}
      confirm={label}
      danger
      perform={retract}
    >
      <p>
        {scheduled
          ? "It will not be delivered."
          : `It leaves the inboxes of ${plural(recipients, "user")}. A push or an e-mail that was sent stays sent.`}{" "}
        This cannot be undone, and the id cannot be published again.
      </p>
    </Action>
  );
}
