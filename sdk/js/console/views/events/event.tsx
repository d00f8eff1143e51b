import { go, href, type Params } from "../../address.js";
import { isRefusal, type Schemas } from "../../api.js";
import { number } from "../../format.js";
import { useLoad } from "../../load.js";
import { useSession, useTenant } from "../../session.js";
import { valuesOf } from "../../ui/dialog.js";
import { Field } from "../../ui/filters.js";
import { Card, Page } from "../../ui/page.js";
import { Facts, Figure, Json, Time } from "../../ui/parts.js";
import { Empty, Loaded } from "../../ui/states.js";
import { Edit, Reschedule, Retract } from "./changes.js";
import { audienceOf, Status, type Which } from "./parts.js";

export function EventPage({ params }: { params: Params }) {
  const { api, can } = useSession();
  const which = { tenant: useTenant(params.tenant) ?? "", id: params.id ?? "" };
  const load = useLoad(which, async (left) => {
    try {
      const [report, found] = await Promise.all([
        api.get("events", which, left),
        can("read") ? api.get("events/search", which, left) : undefined,
      ]);
      return { report, event: found?.items[0] };
    } catch (error) {
      if (isRefusal(error, "event_not_found")) return {};
      throw error;
    }
  });

  const { report, event } = load.data ?? {};
  const scheduled = report?.status === "scheduled";
  const actions = can("publish") && report && report.status !== "retracted" && (
    <>
      {event && !event.wiped && <Edit which={which} event={event} />}
      {scheduled && <Reschedule which={which} due={event?.deliver_at} />}
      <Retract which={which} scheduled={scheduled} recipients={report.recipients} />
    </>
  );
  const back = can("read")
    ? { href: href("events", { tenant: which.tenant }), label: `Events of ${which.tenant}` }
    : undefined;
  return (
    <Page title={which.id || "Event"} back={back} actions={actions}>
      <Loaded load={load}>
        {({ report, event }) =>
          report ? (
            <>
              <Receipts {...report} />
              <div class="with-aside">
                <Card title="Content">
                  <Content status={report.status} event={event} />
                </Card>
                <div class="stack">
                  <Card title="Delivery" aside={<Status status={report.status} />}>
                    {event && <Delivery tenant={which.tenant} event={event} />}
                  </Card>
                  {can("read") && <Recipient which={which} />}
                </div>
              </div>
            </>
          ) : (
            <div class="card">
              <Empty title={`The tenant ${which.tenant} has no such event`}>
                It was never published here, was live, was erased, or is older than the retention.
              </Empty>
            </div>
          )
        }
      </Loaded>
    </Page>
  );
}

function Receipts({ recipients, delivered, seen, read }: Schemas["EventReport"]) {
  return (
    <dl class="figures">
      <Figure name="Recipients" value={number(recipients)}>
        Inboxes reached so far
      </Figure>
      {Object.entries({ Delivered: delivered, Seen: seen, Read: read }).map(([name, count]) => (
        <Figure key={name} name={name} value={number(count)}>
          <progress aria-label={`${name}, of all recipients`} value={count} max={recipients || 1} />
        </Figure>
      ))}
    </dl>
  );
}

function Content({ status, event }: { status: Schemas["EventStatus"]; event?: Schemas["StoredEvent"] }) {
  if (status === "retracted")
    return <Empty title="Retracted">Its content is gone, and its id cannot be published again.</Empty>;
  if (!event) return <Empty title="Not shown">An event's content needs a key with the scope read.</Empty>;
  if (event.wiped) return <Empty title="No longer kept">No inbox holds this event, so its content was wiped.</Empty>;
  const { title, body, actor, actions, data } = event;
  return (
    <Facts
      of={{
        Title: title && <bdi class="text">{title}</bdi>,
        Body: body && <bdi class="text">{body}</bdi>,
        Link: event.url && <code>{event.url}</code>,

        Category: event.category,
        Key: event.key,
        "Group title": event.group_title,
        Actor: actor && <Json value={actor} />,
        Buttons: actions && <Json value={actions} />,
        Data: data !== undefined && <Json value={data} />,
        "Data version": data !== undefined && JSON.stringify(event.schema_version),
      }}
    />
  );
}

function Delivery({ tenant, event }: { tenant: string; event: Schemas["StoredEvent"] }) {
  const time = (at?: string) => at && <Time at={at} />;
  const waiting = event.users && (
    <span class="meta">
      {event.users.map((user) => (
        <a key={user} href={href("user", { tenant, user, event: event.id })}>
          {user}
        </a>
      ))}
      {event.more_users && <span>and more</span>}
    </span>
  );
  return (
    <Facts
      of={{
        Type: event.type,
        To: audienceOf(event),
        "Yet to reach": waiting,
        Published: time(event.created_at),
        Due: time(event.deliver_at),
        Occurred: time(event.occurred_at),
        Expires: time(event.expires_at),
      }}
    />
  );
}

function Recipient({ which: { tenant, id } }: { which: Which }) {
  function submit(event: SubmitEvent) {
    event.preventDefault();
    const user = valuesOf(event.currentTarget as HTMLFormElement)("user").trim();
    if (user) go("user", { tenant, user, event: id });
  }
  return (
    <Card title="Did someone get it?">
      <form class="filters" autocomplete="off" onSubmit={submit}>
        <Field label="User id" name="user" />
        <button type="submit">Look up</button>
      </form>
    </Card>
  );
}
