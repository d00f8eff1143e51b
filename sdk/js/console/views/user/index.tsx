import { href, type Params } from "../../address.js";
import { useSession, useTenant } from "../../session.js";
import { Page } from "../../ui/page.js";
import { Users } from "../users.js";
import { Disconnect, Erase, Export } from "./actions.js";
import { Preferences, Profile, Summary, Topics } from "./details.js";
import { History } from "./history.js";
import { Inbox } from "./inbox.js";

export function UserPage({ params }: { params: Params }) {
  const { can } = useSession();
  const tenant = useTenant(params.tenant);
  const { user, tab } = params;
  if (!tenant || !user) return <Users params={{ tenant, prefix: user }} />;

  const whose = { tenant, user };
  const onInbox = tab === "inbox";
  const actions = (
    <>
      {can("publish") && (
        <a class="button" href={href("compose", whose)}>
          Notify
        </a>
      )}
      <Export whose={whose} />
      {can("manage") && <Disconnect whose={whose} />}
      {can("manage") && <Erase whose={whose} />}
    </>
  );
  return (
    <Page title={user} back={{ href: href("users", { tenant }), label: `Users of ${tenant}` }} actions={actions}>
      <div class="with-aside">
        <div class="card stack">
          <h2 class="visually-hidden">{onInbox ? "Inbox" : "History"}</h2>
          <nav class="tabs" aria-label="Notifications">
            <a href={href("user", whose)} aria-current={!onInbox}>
              History
            </a>
            <a href={href("user", { ...whose, tab: "inbox" })} aria-current={onInbox}>
              Inbox
            </a>
          </nav>
          {onInbox ? <Inbox whose={whose} params={params} /> : <History whose={whose} params={params} />}
        </div>
        <div class="stack">
          <Summary whose={whose} />
          <Preferences whose={whose} />
          <Topics whose={whose} />
          <Profile whose={whose} />
        </div>
      </div>
    </Page>
  );
}
