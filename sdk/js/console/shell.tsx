import type { FunctionComponent } from "preact";
import { useEffect, useErrorBoundary, useLayoutEffect, useMemo, useState } from "preact/hooks";
import { href, type Params, useAddress } from "./address.js";
import type { Schemas } from "./api.js";
import { timeZone } from "./format.js";
import { type Session, SessionContext } from "./session.js";
import { Icon, type IconName } from "./ui/icon.js";
import { focusHeading, Page } from "./ui/page.js";
import { Badge } from "./ui/parts.js";
import { Empty, Problem } from "./ui/states.js";
import { Compose } from "./views/compose.js";
import { DeadLetter } from "./views/dead-letter.js";
import { DeadLetters } from "./views/dead-letters.js";
import { EventPage } from "./views/events/event.js";
import { Events, Scheduled } from "./views/events/search.js";
import { Overview } from "./views/overview.js";
import { UserPage } from "./views/user/index.js";
import { Users } from "./views/users.js";

interface View {
  name: string;
  Component: FunctionComponent<{ params: Params }>;
  /** The key needs one of these. */
  scopes: Schemas["Scope"][];
  /** Its entry in the navigation, or else the view whose entry it is under. */
  menu: { label: string; icon: IconName; byTenant?: boolean } | string;
  /** The parameters that say what it shows. When one changes, it starts afresh. */
  subject?: string[];
}

const views: View[] = [
  { name: "overview", Component: Overview, scopes: ["read"], menu: { label: "Overview", icon: "chart" } },
  { name: "users", Component: Users, scopes: ["read"], menu: { label: "Users", icon: "user", byTenant: true } },
  { name: "user", Component: UserPage, scopes: ["read"], menu: "users", subject: ["tenant", "user"] },
  { name: "events", Component: Events, scopes: ["read"], menu: { label: "Events", icon: "list", byTenant: true } },
  { name: "event", Component: EventPage, scopes: ["read", "publish"], menu: "events", subject: ["tenant", "id"] },
  {
    name: "scheduled",
    Component: Scheduled,
    scopes: ["read"],
    menu: { label: "Scheduled", icon: "clock", byTenant: true },
  },
  { name: "dead-letters", Component: DeadLetters, scopes: ["read"], menu: { label: "Dead letters", icon: "alert" } },
  { name: "dead-letter", Component: DeadLetter, scopes: ["read"], menu: "dead-letters", subject: ["id"] },
  {
    name: "compose",
    Component: Compose,
    scopes: ["publish"],
    menu: { label: "Compose", icon: "send", byTenant: true },
    subject: ["tenant", "user"],
  },
];

const announcementTime = 8000;

export function Shell({ api, info, onSignOut }: Pick<Session, "api" | "info"> & { onSignOut(): void }) {
  const { view: name, params } = useAddress();
  const [{ revision, announcement }, setRefreshed] = useState({ revision: 0, announcement: "" });
  const session = useMemo<Session>(
    () => ({
      api,
      info,
      revision,
      can: (scope) => info.scopes.includes(scope),
      refresh: (announcement = "") => setRefreshed((before) => ({ revision: before.revision + 1, announcement })),
    }),
    [api, info, revision],
  );
  useEffect(() => {
    const timer = setTimeout(() => setRefreshed((before) => ({ ...before, announcement: "" })), announcementTime);
    return () => clearTimeout(timer);
  }, [revision]);

  const allowed = views.filter(({ scopes }) => scopes.some(session.can));
  const view = name ? views.find((each) => each.name === name) : (allowed[0] ?? views[0]);
  const shown = JSON.stringify([view?.name, view?.subject?.map((part) => params[part])]);
  useLayoutEffect(() => {
    scrollTo(0, 0);
    focusHeading();
  }, [shown]);

  return (
    <SessionContext.Provider value={session}>
      <div class="shell">
        <header class="sidebar">
          <button type="button" class="skip" onClick={focusHeading}>
            Skip to the content
          </button>
          <p class="brand">
            <img src="icon.svg" alt="" /> Belfry <span title="The app">{info.app}</span>
          </p>
          <nav aria-label="Views">
            {allowed.map(
              ({ name, menu }) =>
                typeof menu !== "string" && (
                  <a
                    key={name}
                    href={href(name, { tenant: menu.byTenant ? params.tenant : undefined })}
                    aria-current={name === view?.name ? "page" : name === view?.menu}
                  >
                    <Icon name={menu.icon} /> {menu.label}
                  </a>
                ),
            )}
          </nav>
          <div class="account">
            <p>
              Key <b>{info.name}</b>
            </p>
            <p class="badges">
              {info.scopes.map((scope) => (
                <Badge key={scope}>{scope}</Badge>
              ))}
            </p>
            <button type="button" class="small" onClick={onSignOut}>
              Sign out
            </button>
          </div>
        </header>
        <main>
          {view && allowed.includes(view) ? (
            <Contained key={shown} view={view} params={params} />
          ) : (
            <Unavailable view={view} />
          )}
          <p class="zone">Times are in {timeZone}.</p>
          <output class="toast">{announcement}</output>
        </main>
      </div>
    </SessionContext.Provider>
  );
}

/** A view that cannot show what it was given leaves the rest of the console working. */
function Contained({ view, params }: { view: View; params: Params }) {
  const [error, retry] = useErrorBoundary(reportError);
  if (!error) return <view.Component params={params} />;
  return (
    <Page title="This view failed" still>
      <Problem error={error} retry={retry} />
    </Page>
  );
}

function Unavailable({ view }: { view?: View }) {
  return (
    <Page title={view ? "Not for this key" : "No such view"} still>
      <div class="card">
        {view ? (
          <Empty title={`This view needs the scope ${view.scopes.join(" or ")}`}>
            Sign out, and sign in with a key that has it. The address stays.
          </Empty>
        ) : (
          <Empty title="The console has nothing at this address">
            <a href={href("")}>Go to the start</a>
          </Empty>
        )}
      </div>
    </Page>
  );
}
