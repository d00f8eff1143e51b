import { Choice, List, Section, Text } from "./controls.js";
import { blankAction, blankStep, type Draft, type TextName } from "./draft.js";

const audiences = { users: "Users", topic: "A topic's members", everyone: "Everyone in the tenant" };
const deliveries = { durable: "Durable: stored", live: "Live: open tabs only" };
const styles = { "": "Plain", primary: "Primary", danger: "Danger" };
const channels = { push: "Push", email: "E-mail", webhook: "Webhook" };
const receipts = { "": "Read", seen: "Seen", delivered: "Delivered" };
const digests = { "": "Default", true: "Yes", false: "No" };
const fallbacks = { "": "As the category says", none: "Do not escalate" };

interface FieldsProps {
  draft: Draft;
  onChange(change: Partial<Draft>): void;
  invalid?: TextName;
  /** The page has a tenant field of its own. */
  fixedTenant?: boolean;
}

/** A control for every field of an event. */
export function Fields({ draft, onChange, invalid, fixedTenant }: FieldsProps) {
  const bind = (name: TextName) => ({
    name,
    value: draft[name],
    onValue: (value: string) => onChange({ [name]: value }),
    invalid: name === invalid,
  });
  const used = (...names: (keyof Draft)[]) => names.some((name) => draft[name].length > 0);
  const durable = draft.delivery === "durable";
  return (
    <>
      <div class="composer-fields">
        {!fixedTenant && <Text label="Tenant" hint="default" wide {...bind("tenant")} />}
        <Choice label="Audience" options={audiences} {...bind("audience")} />
        {draft.audience === "users" && <Text label="Users" hint="ana, ben" lines={1} {...bind("users")} />}
        {draft.audience === "topic" && <Text label="Topic" hint="project/7" {...bind("topic")} />}
        {draft.audience !== "users" && (
          <Text
            label="Except"
            hint="Users to leave out"
            lines={1}
            wide={draft.audience === "topic"}
            {...bind("except")}
          />
        )}
        <Text label="Type" hint="order.shipped" {...bind("type")} />
        <Choice label="Delivery" options={deliveries} {...bind("delivery")} />
        <Text label="Title" wide {...bind("title")} />
        <Text label="Body" wide lines={2} {...bind("body")} />
        <Text label="Link" hint="/orders/981" {...bind("url")} />
        <Text label="Category" hint="Users can mute it" {...bind("category")} />
      </div>
      <Section heading="Actor" used={used("actorName", "actorId", "actorAvatar")}>
        <Text label="Actor's name" hint="Ana Lima" {...bind("actorName")} />
        <Text label="Actor's id" {...bind("actorId")} />
        <Text label="Avatar" hint="A picture's address" wide {...bind("actorAvatar")} />
      </Section>
      <Section heading="Buttons" used={used("actions")}>
        <List
          noun="Button"
          most={3}
          entries={draft.actions}
          fresh={blankAction}
          onEntries={(actions) => onChange({ actions })}
        >
          {(bind) => (
            <>
              <Text label="Label" hint="Accept" {...bind("label")} />
              <Text label="Id" hint="accept" {...bind("id")} />
              <Text label="Once chosen" hint="Accepted" {...bind("done")} />
              <Choice label="Style" options={styles} {...bind("style")} />
              <Text label="Leads to" hint="/projects/7" wide {...bind("url")} />
            </>
          )}
        </List>
      </Section>
      {durable && (
        <Section
          heading="Replace or group"
          used={used("key", "groupTitle")}
          note="An item replaces the earlier one with its key. With a group's title, it counts the unread ones."
        >
          <Text label="Key" hint="comments/pricing" {...bind("key")} />
          <Text label="Grouped as" hint="{count} new comments" {...bind("groupTitle")} />
        </Section>
      )}
      <Section
        heading="Schedule and expiry"
        used={used("expiresAt", "occurredAt") || (durable && used("deliverAt"))}
        note="From now, as in 30s, 2h or -1d; or with an offset, as in 2030-01-07 09:00+01:00."
      >
        {durable && <Text label="Deliver at" hint="At once" {...bind("deliverAt")} />}
        <Text label="Expires at" hint="Never" {...bind("expiresAt")} />
        <Text label="Occurred at" hint="Now" {...bind("occurredAt")} />
      </Section>
      {durable && (
        <Section heading="Escalation" used={used("steps", "withoutSteps")}>
          {draft.steps.length === 0 && <Choice label="Without a step" options={fallbacks} {...bind("withoutSteps")} />}
          <List
            noun="Step"
            most={4}
            entries={draft.steps}
            fresh={{ ...blankStep, after: "5m", via: "push" }}
            onEntries={(steps) => onChange({ steps })}
          >
            {(bind) => (
              <>
                <Choice label="Via" options={channels} {...bind("via")} />
                <Text label="After" hint="0s, 5m, 1h" {...bind("after")} />
                <Choice label="Unless" options={receipts} {...bind("unless")} />
                <Choice label="Digest" options={digests} {...bind("digest")} />
              </>
            )}
          </List>
        </Section>
      )}
      <Section heading="Payload" used={used("data", "schemaVersion")}>
        <Text label="Data" hint='{"order": 981}' wide code lines={3} {...bind("data")} />
        <Text label="Schema version" hint="1" {...bind("schemaVersion")} />
      </Section>
      <Section
        heading="Id and tracing"
        used={used("id", "traceparent", "tracestate")}
        note="Publishing an id again stores nothing new."
      >
        <Text label="Event id" hint="A new one each time" wide {...bind("id")} />
        <Text label="traceparent" {...bind("traceparent")} />
        <Text label="tracestate" {...bind("tracestate")} />
      </Section>
    </>
  );
}
