import { href, type Params } from "../address.js";
import { usePages } from "../load.js";
import { Filters, TenantField } from "../ui/filters.js";
import { Page } from "../ui/page.js";
import { Table, Time } from "../ui/parts.js";
import { Empty, Paged } from "../ui/states.js";

export function DeadLetters({ params }: { params: Params }) {
  const { tenant } = params;
  const letters = usePages("dead-letters", { tenant }, (page) => page.items);
  const empty = tenant ? (
    <Empty title={`No dead letter names the tenant ${tenant}`}>
      One that could not be read names none. <a href={href("dead-letters")}>Show all</a>
    </Empty>
  ) : (
    <Empty title="No dead letters">Nothing has failed that is still to be replayed.</Empty>
  );
  return (
    <Page title="Dead letters" about="Messages that could not be stored or sent, oldest first.">
      <div class="card stack">
        <Filters view="dead-letters" params={params} submit="Filter">
          <TenantField placeholder="Any" />
        </Filters>
        <Paged pages={letters} empty={empty}>
          {(rows) => (
            <Table
              rows={rows}
              columns={{
                Cause: ({ id, reason, message, payload }) => (
                  <>
                    <a class="clamp" href={href("dead-letter", { id })}>
                      {message ?? reason}
                    </a>
                    <code class="excerpt muted">{payload.slice(0, 200)}</code>
                  </>
                ),
                Source: ({ source }) => source,
                Tenant: ({ tenant }) => tenant ?? "–",
                Failed: ({ failed_at }) => <Time at={failed_at} />,
              }}
            />
          )}
        </Paged>
      </div>
    </Page>
  );
}
