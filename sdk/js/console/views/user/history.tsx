import { href, type Params } from "../../address.js";
import type { Schemas } from "../../api.js";
import { usePages } from "../../load.js";
import { Field, Filters, TimeField } from "../../ui/filters.js";
import { Badge, Callout, Time } from "../../ui/parts.js";
import { Empty, Paged } from "../../ui/states.js";
import { fatesOf, timelineOf } from "./fate.js";
import { NeverSent } from "./never-sent.js";
import type { Whose } from "./whose.js";

export function History({ whose, params }: { whose: Whose; params: Params }) {
  const { event, type, since, until } = params;
  // Other filters could hide the event that is asked about, and make it seem never sent.
  const filters = event ? { event_id: event } : { type, since, until };
  const history = usePages("users/history", { ...whose, ...filters }, (page) => page.items);
  const filtered = event || type || since || until;
  const forgottenUntil = history.data?.last.forgotten_until;

  const empty = event ? (
    <NeverSent whose={whose} id={event} forgottenUntil={forgottenUntil} />
  ) : filtered ? (
    <Empty title="Nothing matches these filters" />
  ) : (
    <Empty title="Nothing was stored for this user">Live events leave no trace, and old ones go with retention.</Empty>
  );
  return (
    <>
      <Filters
        view="user"
        params={params}
        submit="Look up"
        more={
          <>
            <Field label="Type" name="type" />
            <TimeField label="From" name="since" />
            <TimeField label="Before" name="until" />
          </>
        }
      >
        <Field label="Event id" name="event" placeholder="Did this user get it?" />
      </Filters>
      <Paged pages={history} empty={empty}>
        {(items) => (
          <>
            {event && items[0] && <Verdict item={items[0]} />}
            <ol class="rows">
              {items.map((item) => (
                <Entry key={item.id} item={item} whose={whose} />
              ))}
            </ol>
          </>
        )}
      </Paged>
      {forgottenUntil && !event && !history.data?.next && (
        <p class="muted">
          Retention may have removed items from up to <Time at={forgottenUntil} />.
        </p>
      )}
      {filtered && <a href={href("user", whose)}>Show the whole history</a>}
    </>
  );
}

function Verdict({ item }: { item: Schemas["HistoryItem"] }) {
  const fates = fatesOf(item);
  return (
    <Callout tone={fates[0].tone} title={fates[0].name}>
      {fates.map(({ name, meaning }) => (
        <p key={name}>{meaning}</p>
      ))}
    </Callout>
  );
}

function Entry({ item, whose }: { item: Schemas["HistoryItem"]; whose: Whose }) {
  const { event_id, title, type, category, topic, stored_at } = item;
  return (
    <li>
      <div class="row-head">
        <h3 class="clamp" dir="auto">
          {title ?? type ?? event_id}
        </h3>
        <span class="badges">
          {fatesOf(item).map(({ name, tone, meaning }) => (
            <span key={name} title={meaning}>
              <Badge tone={tone}>{name}</Badge>
            </span>
          ))}
        </span>
      </div>
      <p class="meta">
        <a href={href("event", { tenant: whose.tenant, id: event_id })}>{event_id}</a>
        {title && type && <span>{type}</span>}
        {category && <span>in {category}</span>}
        {topic && <span>by topic {topic}</span>}
        {item.chosen && <span>chose {item.chosen}</span>}
      </p>
      <ol class="timeline" aria-label="Timeline">
        {timelineOf(item).map(({ name, tone, at }, index) => (
          <li key={index} data-tone={tone}>
            <b>{name}</b> {at && <Time at={at} beside={index ? stored_at : undefined} />}
          </li>
        ))}
      </ol>
    </li>
  );
}
