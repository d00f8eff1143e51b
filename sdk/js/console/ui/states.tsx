import type { ComponentChildren } from "preact";
import { Refusal } from "../api.js";
import type { Load, Pages } from "../load.js";

export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty" role="status">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Problem({ error, retry }: { error: Error; retry?(): void }) {
  const detail = error instanceof Refusal ? error.detail : undefined;
  return (
    <div class="problem" role="alert">
      <p>
        {error.message}
        {detail && (
          <small>
            {detail.reason} · request {detail.request_id}
          </small>
        )}
      </p>
      {retry && (
        <button type="button" class="small" onClick={retry}>
          Try again
        </button>
      )}
    </div>
  );
}

export const Loading = () => (
  <div class="loading" role="status">
    <span class="visually-hidden">Loading…</span>
  </div>
);

/** Shows what was read, or that it is being read, or why it could not be. A failed refresh leaves the last reading in view. */
export function Loaded<T>({ load, children }: { load: Load<T>; children(data: T): ComponentChildren }) {
  const { data, error, busy, reload } = load;
  return (
    <div class="stack" aria-busy={busy}>
      {error && <Problem error={error} retry={reload} />}
      {data === undefined ? busy && <Loading /> : children(data)}
    </div>
  );
}

interface PagedProps<Row> {
  pages: Pages<Row>;
  /** Shown only once the whole list is known to be empty. */
  empty: ComponentChildren;
  children(rows: Row[]): ComponentChildren;
}

export function Paged<Row>({ pages, empty, children }: PagedProps<Row>) {
  const { data, error, busy, reload, more } = pages;
  return (
    <div class="stack" aria-busy={busy}>
      {!data && busy && <Loading />}
      {data && data.rows.length > 0 && children(data.rows)}
      {data?.rows.length === 0 && (data.next ? <Empty title="Nothing so far">There is more to search.</Empty> : empty)}
      {error && <Problem error={error} retry={reload} />}
      {data?.next && (
        <button type="button" class="more" aria-disabled={busy} onClick={more}>
          {data.rows.length ? "Show more" : "Search further"}
        </button>
      )}
    </div>
  );
}
