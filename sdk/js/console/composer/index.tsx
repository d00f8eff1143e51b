import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { type Outcome, type Publisher, useAttempts } from "./attempt.js";
import { Curl } from "./curl.js";
import { blankDraft, type Draft, writeUser } from "./draft.js";
import { Fields } from "./fields.js";
import "./composer.css";

interface SharedProps extends Publisher {
  /** The gateway's absolute address, without a slash at the end. */
  gateway: string;
  /** The key to show in the `curl` line, which otherwise names a variable. */
  curlKey?: string;
  /** Makes a published event's id a link. */
  eventHref?(id: string, tenant: string): string;
}

/** A form for every field of an event, with its `curl` line. `tenant` and `user` are its first values. */
export function Composer({ tenant = "", user = "", ...shared }: SharedProps & { tenant?: string; user?: string }) {
  const [draft, setDraft] = useState({ ...blankDraft, tenant, users: writeUser(user) });
  const change = (fields: Partial<Draft>) => setDraft((before) => ({ ...before, ...fields }));
  return <DraftComposer {...shared} draft={draft} onChange={change} />;
}

interface DraftProps extends SharedProps {
  draft: Draft;
  onChange(change: Partial<Draft>): void;
  fixedTenant?: boolean;
  /** Shown above the fields. */
  children?: ComponentChildren;
}

/** The composer for a page that keeps the draft, so that it can fill it in. */
export function DraftComposer(props: DraftProps) {
  const { gateway, curlKey, eventHref, draft, onChange, fixedTenant, children } = props;
  const { outcome, submit } = useAttempts(props);
  const form = useRef<HTMLFormElement>(null);

  async function publish(event: Event) {
    event.preventDefault();
    const result = await submit(draft, event.timeStamp);
    if (result?.state !== "failed" || !result.field) return;
    const control = form.current?.querySelector<HTMLElement>(`[name=${result.field}]`);
    control?.closest("details")?.setAttribute("open", "");
    control?.focus();
  }

  const invalid = outcome?.state === "failed" ? outcome.field : undefined;
  return (
    <div class="composer">
      <div class="composer-layout">
        <form ref={form} class="card" aria-label="Publish an event" noValidate onSubmit={publish}>
          <h2>Publish an event</h2>
          {children}
          <Fields draft={draft} onChange={onChange} invalid={invalid} fixedTenant={fixedTenant} />
          <div class="composer-send">
            <button type="submit" class="primary">
              Publish
            </button>
            <output data-state={outcome?.state}>{outcome && <Result outcome={outcome} eventHref={eventHref} />}</output>
          </div>
        </form>
        <Curl gateway={gateway} draft={draft} apiKey={curlKey} />
      </div>
    </div>
  );
}

function Result({ outcome, eventHref }: { outcome: Outcome } & Pick<SharedProps, "eventHref">) {
  if (outcome.state === "waiting") return <>Publishing…</>;
  if (outcome.state === "failed") return <>{outcome.message}</>;
  const { summary, id, tenant } = outcome;
  return (
    <>
      {summary} <code>{eventHref ? <a href={eventHref(id, tenant)}>{id}</a> : id}</code>
    </>
  );
}
