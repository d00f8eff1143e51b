import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { amend, go, href, type Params } from "../address.js";
import { usePages } from "../load.js";
import { useTenant } from "../session.js";
import { Field, Filters } from "../ui/filters.js";
import { Card, Page } from "../ui/page.js";
import { Empty, Paged } from "../ui/states.js";

const typingPause = 200;

export function Users({ params }: { params: Params }) {
  const tenants = usePages("tenants", {}, (page) => page.tenants);
  const usual = useTenant(undefined);
  const { rows = [], next } = tenants.data ?? {};
  // An app may name a tenant in every event without requiring it, and then its default one is of no use.
  const usualIsUnused = rows.length > 0 && !next && !rows.includes(usual ?? "");
  const tenant = params.tenant ?? (usualIsUnused ? undefined : usual);
  return (
    <Page title="Users" about="Find someone, and see what became of their notifications.">
      <div class="finder">
        <Card title="Tenants">
          <Filters view="users" params={{ prefix: params.prefix }} submit="Open">
            <Field label="Tenant" name="tenant" />
          </Filters>
          <Paged pages={tenants} empty={<Empty title="No tenants yet" />}>
            {(names) => (
              <ul class="names">
                {names.map((name) => (
                  <li key={name}>
                    <a href={href("users", { ...params, tenant: name })} aria-current={name === tenant}>
                      {name}
                    </a>
                  </li>
                ))}
              </ul>
            )}
          </Paged>
        </Card>
        {tenant ? (
          <TenantUsers tenant={tenant} prefix={params.prefix} />
        ) : (
          <div class="card">
            <Empty title="Choose a tenant">Each user belongs to one.</Empty>
          </div>
        )}
      </div>
    </Page>
  );
}

function TenantUsers({ tenant, prefix }: { tenant: string; prefix?: string }) {
  const users = usePages("users", { tenant, prefix }, (page) => page.users);
  const empty = prefix ? (
    <Empty title={`No user's id starts with “${prefix}”`}>
      Upper and lower case differ. Try another tenant, or{" "}
      <a href={href("user", { tenant, user: prefix })}>open this id's page</a> anyway.
    </Empty>
  ) : (
    <Empty title="No users in this tenant">A user appears with their first notification or visit.</Empty>
  );
  return (
    <Card title={`Users of ${tenant}`}>
      <Prefix tenant={tenant} applied={prefix} />
      <Paged pages={users} empty={empty}>
        {(names) => (
          <ul class="names columns">
            {names.map((user) => (
              <li key={user}>
                <a href={href("user", { tenant, user })}>{user}</a>
              </li>
            ))}
          </ul>
        )}
      </Paged>
    </Card>
  );
}

/** Narrows the list as one types. Enter takes the text as a whole id. */
function Prefix({ tenant, applied = "" }: { tenant: string; applied?: string }) {
  const [typed, setTyped] = useState(applied);
  const sent = useRef(applied);
  const text = typed.trim();
  useLayoutEffect(() => {
    // The address changed by other means, such as Back.
    if (applied !== sent.current) setTyped(applied);
    sent.current = applied;
  }, [applied]);
  useEffect(() => {
    if (text === applied) return;
    const address = location.hash;
    const timer = setTimeout(() => {
      if (location.hash !== address) return;
      sent.current = text;
      amend("users", { tenant, prefix: text });
    }, typingPause);
    return () => clearTimeout(timer);
  }, [text, applied, tenant]);

  function submit(event: Event) {
    event.preventDefault();
    if (text) go("user", { tenant, user: text });
  }
  return (
    <form onSubmit={submit}>
      <label>
        User id
        <input
          type="search"
          placeholder="Starts with…"
          autocapitalize="none"
          spellcheck={false}
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
      </label>
    </form>
  );
}
