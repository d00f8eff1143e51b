import type { ComponentChildren } from "preact";
import { href, type Params } from "../../address.js";
import type { Schemas } from "../../api.js";
import { label } from "../../format.js";
import { useGet, usePages } from "../../load.js";
import { useTenant } from "../../session.js";
import { Field, Filters, TenantField, TimeField } from "../../ui/filters.js";
import { Page } from "../../ui/page.js";
import { Table, Time } from "../../ui/parts.js";
import { Empty, Paged } from "../../ui/states.js";
import { audienceOf, Status } from "./parts.js";

const statuses: Schemas["EventStatus"][] = ["stored", "scheduled", "queued", "retracted"];

/** A search covers one tenant, so one that finds nothing offers the others. */
function OtherTenants({ view, params }: { view: string; params: Params }) {
  const others = useGet("tenants", { limit: 12 }).data?.tenants.filter((name) => name !== params.tenant) ?? [];
  if (!others.length) return null;
  return (
    <nav class="chips others" aria-label="Other tenants">
      <span class="muted">Look in</span>
      {others.map((tenant) => (
        <a key={tenant} href={href(view, { ...params, tenant })}>
          {tenant}
        </a>
      ))}
    </nav>
  );
}

export function Events({ params }: { params: Params }) {
  const tenant = useTenant(params.tenant);
  const { id, type, status, since, until } = params;
  const empty =
    id || type || status || since || until ? (
      <Empty title="No event matches">
        Ids and types must match exactly. <a href={href("events", { tenant })}>Clear the filters</a>
      </Empty>
    ) : (
      <Empty title={`The tenant ${tenant} has no events`}>Live events are not stored, and so never show here.</Empty>
    );
  return (
    <Page title="Events" about="What was published, newest first.">
      <div class="card stack">
        <Filters view="events" params={{ ...params, tenant }} submit="Search">
          <TenantField />
          <Field label="Event id" name="id" />
          <Field label="Type" name="type" />
          <label>
            Status
            <select name="status">
              <option value="">Any</option>
              {statuses.map((each) => (
                <option key={each} value={each}>
                  {label(each)}
                </option>
              ))}
            </select>
          </label>
          <TimeField label="From" name="since" />
          <TimeField label="Before" name="until" />
        </Filters>
        <Results view="events" params={{ tenant, id, type, status, since, until }} empty={empty} />
      </div>
    </Page>
  );
}

export function Scheduled({ params }: { params: Params }) {
  const tenant = useTenant(params.tenant);
  const empty = <Empty title={`Nothing is scheduled in the tenant ${tenant}${params.type ? " with this type" : ""}`} />;
  return (
    <Page title="Scheduled" about="Events that wait for their time. Open one to move or cancel it.">
      <div class="card stack">
        <Filters view="scheduled" params={{ ...params, tenant }} submit="Search">
          <TenantField />
          <Field label="Type" name="type" />
        </Filters>
        <Results view="scheduled" params={{ tenant, type: params.type }} empty={empty} />
      </div>
    </Page>
  );
}

function Results({ view, params, empty }: { view: "events" | "scheduled"; params: Params; empty: ComponentChildren }) {
  const others = <OtherTenants view={view} params={params} />;
  if (!params.tenant)
    return (
      <>
        <Empty title="Choose a tenant">Events are searched in one tenant at a time.</Empty>
        {others}
      </>
    );
  return (
    <Found
      query={view === "scheduled" ? { ...params, status: "scheduled" } : params}
      empty={
        <>
          {empty}
          {others}
        </>
      }
    />
  );
}

function Found({ query, empty }: { query: Params; empty: ComponentChildren }) {
  const { tenant } = query;
  const found = usePages("events/search", query, (page) => page.items);
  const state: Record<string, (event: Schemas["StoredEvent"]) => ComponentChildren> =
    query.status === "scheduled"
      ? { Due: ({ deliver_at }) => deliver_at && <Time at={deliver_at} /> }
      : { Status: ({ status }) => <Status status={status} /> };
  return (
    <Paged pages={found} empty={empty}>
      {(events) => (
        <Table
          rows={events}
          columns={{
            Event: ({ id, title }) => (
              <>
                <a class="clamp" dir="auto" href={href("event", { tenant, id })}>
                  {title ?? id}
                </a>
                {title && <code class="muted">{id}</code>}
              </>
            ),
            Type: ({ type }) => type ?? "–",
            To: (event) => audienceOf(event) ?? "–",
            ...state,
            Published: ({ created_at }) => <Time at={created_at} />,
          }}
        />
      )}
    </Paged>
  );
}
