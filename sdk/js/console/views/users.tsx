import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { amend, go, href, type Params } from "../address.js";
import { usePages } from "../load.js";
import { useTenant } from "../session.js";
import { Card, Page } from "../ui/page.js";
import { Empty, Paged } from "../ui/states.js";

const typingPause = 200;

export function Users({ params }: { params: Params }) {
  const tenant = useTenant(params.tenant);
  const tenants = usePages("tenants", { prefix: params.tenants }, (page) => page.tenants);
  return (
    <Page title="Users" about="Find someone, and see what became of their notifications.">
      <div class="finder">
        <Card title="Tenants">
          <Prefix
            label="Tenant"
            name="tenants"
            params={params}
            onEnter={(name) => go("users", { ...params, tenant: name })}
          />
          <Paged pages={tenants} empty={<Empty title={params.tenants ? "No tenant starts so" : "No tenants yet"} />}>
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
          <TenantUsers tenant={tenant} params={params} />
        ) : (
          <div class="card">
            <Empty title="Choose a tenant">Each user belongs to one.</Empty>
          </div>
        )}
      </div>
    </Page>
  );
}

function TenantUsers({ tenant, params }: { tenant: string; params: Params }) {
  const { prefix } = params;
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
      <Prefix label="User id" name="prefix" params={params} onEnter={(user) => go("user", { tenant, user })} />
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

interface PrefixProps {
  label: string;
  /** Its parameter in the address. */
  name: string;
  params: Params;
  onEnter(text: string): void;
}

/** Narrows a list as one types. Enter takes the text as a whole name. */
function Prefix({ label, name, params, onEnter }: PrefixProps) {
  const applied = params[name] ?? "";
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
      amend("users", { ...params, [name]: text });
    }, typingPause);
    return () => clearTimeout(timer);
  }, [text, params]);

  function submit(event: Event) {
    event.preventDefault();
    if (text) onEnter(text);
  }
  return (
    <form onSubmit={submit}>
      <label>
        {label}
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
