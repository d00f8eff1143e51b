import { href } from "../../address.js";
import type { Schemas } from "../../api.js";
import { plural, timeOf } from "../../format.js";
import { useGet } from "../../load.js";
import { Callout, Facts, Time } from "../../ui/parts.js";
import { Loaded } from "../../ui/states.js";
import { audienceOf, Status } from "../events/parts.js";
import type { Whose } from "./whose.js";

/** Answers for an event that a user's history lacks, from the event's own state. */
export function NeverSent({ whose, id }: { whose: Whose; id: string }) {
  const { tenant, user } = whose;
  const search = useGet("events/search", { tenant, id });
  return (
    <Loaded load={search}>
      {({ items: [event] }) => {
        if (!event) {
          return (
            <Callout tone="warn" title={`Never sent to ${user}`}>
              <p>
                The tenant {tenant} has no event <code>{id}</code>. Check the id and the tenant, and whether it became a{" "}
                <a href={href("dead-letters")}>dead letter</a>.
              </p>
              <p>A live event would look the same, as would one that was erased or is older than the retention.</p>
            </Callout>
          );
        }
        const { pending, reason } = explain(event, user);
        return (
          <>
            <Callout
              tone={pending ? "accent" : "warn"}
              title={pending ? `Not sent to ${user} yet` : `Never sent to ${user}`}
            >
              <p>{reason}</p>
            </Callout>
            <Facts
              of={{
                Event: <a href={href("event", { tenant, id })}>{event.title ?? id}</a>,
                "Its state": <Status status={event.status} />,
                To: audienceOf(event),
                Published: <Time at={event.created_at} />,
              }}
            />
            {event.status === "stored" && (
              <p class="muted">
                If this user was erased since, or their inbox outgrew its limit, the record may have gone instead.
              </p>
            )}
          </>
        );
      }}
    </Loaded>
  );
}

function explain(event: Schemas["StoredEvent"], user: string): { pending?: boolean; reason: string } {
  const { status, topic, everyone, users, except, deliver_at, expires_at, recipients = 0 } = event;
  if (status === "retracted") return { reason: "The event was retracted, and had not reached this inbox." };
  if (except?.includes(user)) return { reason: `The event is ${status}, but its “except” leaves this user out.` };
  if (status === "queued")
    return { pending: true, reason: "The event is still being delivered, and has not reached this inbox." };
  if (status === "scheduled") {
    const scheduled = `The event is scheduled${deliver_at ? ` for ${timeOf(deliver_at)}` : ""}`;
    if (topic)
      return { pending: true, reason: `${scheduled}. This user gets it if they are then a member of ${topic}.` };
    if (everyone) return { pending: true, reason: `${scheduled}, for everyone who then has an inbox.` };
    if (users?.includes(user)) return { pending: true, reason: `${scheduled}, and this user is among its recipients.` };
    return { reason: `${scheduled}, but this user is not among its recipients.` };
  }
  if (!recipients && expires_at && Date.parse(expires_at) < Date.now())
    return { reason: "The event reached nobody before it expired." };
  const stored = `The event was stored for ${plural(recipients, "other user")}.`;
  const overtaken = event.key ? " It also passes over an inbox that has a later event with its key." : "";
  if (topic)
    return { reason: `${stored} This one was not a member of ${topic} then, or was left out by “except”.${overtaken}` };
  if (everyone) return { reason: `${stored} This one had no inbox then, or was left out by “except”.${overtaken}` };
  return { reason: `${stored} This one was not among its recipients.${overtaken}` };
}
