import { href, type Params } from "../../address.js";
import type { Schemas } from "../../api.js";
import { label, number } from "../../format.js";
import { usePages } from "../../load.js";
import { Badge, Json, Time } from "../../ui/parts.js";
import { Empty, Paged } from "../../ui/states.js";
import type { Whose } from "./whose.js";

const statuses = ["all", "unread", "read", "archived", "snoozed"];

export function Inbox({ whose, params: { status = "all" } }: { whose: Whose; params: Params }) {
  // Without `peek`, looking would create the inbox.
  const inbox = usePages("inbox", { ...whose, status, peek: true }, (page) => page.items);
  return (
    <>
      <nav class="chips" aria-label="Status">
        {statuses.map((each) => (
          <a key={each} href={href("user", { ...whose, tab: "inbox", status: each })} aria-current={each === status}>
            {label(each)}
          </a>
        ))}
      </nav>
      <Paged
        pages={inbox}
        empty={
          <Empty title={status === "all" ? "The inbox is empty" : `Nothing is ${status}`}>
            What has left it is in the history.
          </Empty>
        }
      >
        {(items) => (
          <ol class="rows">
            {items.map((item) => (
              <Entry key={item.id} item={item} whose={whose} />
            ))}
          </ol>
        )}
      </Paged>
    </>
  );
}

function Entry({ item, whose }: { item: Schemas["Item"]; whose: Whose }) {
  const { actor, count = 1, chosen, snoozed_until } = item;
  return (
    <li>
      <div class="row-head">
        <h3 class="clamp" dir="auto">
          {item.title ?? item.type}
        </h3>
        <span class="badges">
          {item.muted && <Badge tone="warn">Muted</Badge>}
          {item.archived && <Badge>{snoozed_until ? "Snoozed" : "Archived"}</Badge>}
          <Badge tone={item.read ? "good" : "accent"}>{item.read ? "Read" : "Unread"}</Badge>
        </span>
      </div>
      {item.body && (
        <p class="clamp text" dir="auto">
          {item.body}
        </p>
      )}
      <p class="meta">
        <Time at={item.created_at} />
        {actor && <span>from {actor.name ?? actor.id}</span>}
        {count > 1 && <span>stands for {number(count)} events</span>}
        {chosen && <span>chose {item.actions?.find(({ id }) => id === chosen)?.label ?? chosen}</span>}
        {snoozed_until && (
          <span>
            returns <Time at={snoozed_until} />
          </span>
        )}
        <a href={href("user", { ...whose, event: item.event_id })}>Timeline</a>
      </p>
      <details>
        <summary>As JSON</summary>
        <Json value={item} />
      </details>
    </li>
  );
}
