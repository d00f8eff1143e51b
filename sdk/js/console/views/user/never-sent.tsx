import { href } from "../../address.js";
import type { Schemas } from "../../api.js";
import { plural, timeOf } from "../../format.js";
import { useGet } from "../../load.js";
import { Callout, Facts, Time } from "../../ui/parts.js";
import { Loaded } from "../../ui/states.js";
import { audienceOf, Status } from "../events/parts.js";
import type { Whose } from "./whose.js";

interface NeverSentProps {
  whose: Whose;
  id: string;
  /** Up to when retention may have removed some of the user's history. */
  forgottenUntil?: string;
}

/** Answers for an event that a user's history lacks, from the event's own state. */
export function NeverSent({ whose: { tenant, user }, id, forgottenUntil }: NeverSentProps) {
  const search = useGet("events/search", { tenant, id });
  return (
    <Loaded load={search}>
      {({ items: [event] }) => {
        if (!event) {
          return (
            <Callout tone="warn" title={forgottenUntil ? "Never sent, or no longer known" : `Never sent to ${user}`}>
              <p>
                The tenant {tenant} has no event <code>{id}</code>. Check the id and the tenant, and whether it became a{" "}
                <a href={href("dead-letters")}>dead letter</a>.
              </p>
              <p>A live event would look the same, as would one that was erased.</p>
              {forgottenUntil && (
                <p>So would one from up to {timeOf(forgottenUntil)}, which retention may have removed.</p>
              )}
            </Callout>
          );
        }
        const { title, reason, open } = explain(event, user, forgottenUntil);
        return (
          <>
            <Callout tone={open ? "accent" : "warn"} title={title}>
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
          </>
        );
      }}
    </Loaded>
  );
}

interface Explanation {
  title: string;
  reason: string;
  /** It is not a plain no. */
  open?: boolean;
}

function explain(event: Schemas["StoredEvent"], user: string, forgottenUntil?: string): Explanation {
  const { status, topic, everyone, users, more_users, deliver_at, expires_at, recipients } = event;
  const never = (reason: string) => ({ title: `Never sent to ${user}`, reason });
  const notYet = (reason: string) => ({ title: `Not sent to ${user} yet`, reason, open: true });

  if (status === "queued") return notYet("The event is still being delivered, and has not reached this inbox.");
  if (status === "scheduled") {
    const scheduled = `The event is scheduled${deliver_at ? ` for ${timeOf(deliver_at)}` : ""}`;
    if (topic) return notYet(`${scheduled}, for those who are then members of ${topic} and not in its “except”.`);
    if (everyone) return notYet(`${scheduled}, for everyone who then has an inbox and is not in its “except”.`);
    if (users?.includes(user)) return notYet(`${scheduled}, and this user is among its recipients.`);
    if (more_users) return notYet(`${scheduled}. It has too many recipients to show whether this user is one.`);
    return never(`${scheduled}, but this user is not among its recipients.`);
  }
  if (forgottenUntil && Date.parse(event.created_at) <= Date.parse(forgottenUntil)) {
    const reason = `Retention has removed some of this user's history up to ${timeOf(forgottenUntil)}, and the event is older.`;
    return { title: "No longer known", reason, open: true };
  }
  if (status === "retracted")
    return never("The event was retracted before it reached this inbox, or was not meant for it.");
  if (!recipients && expires_at && Date.parse(expires_at) < Date.now())
    return never("The event reached nobody before it expired.");
  const absent = topic ? `was not a member of ${topic} then, or was left out` : "was not among them";
  return never(
    `The event was stored for ${plural(recipients, "user")}. This user ${absent}, or has been erased since.`,
  );
}
