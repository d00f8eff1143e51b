import { useState } from "preact/hooks";
import { href, type Params } from "../address.js";
import { gatewayUrl } from "../api.js";
import { Composer } from "../composer/index.js";
import { useSession } from "../session.js";
import { Dialog } from "../ui/dialog.js";
import { Page } from "../ui/page.js";

export function Compose({ params }: { params: Params }) {
  const { api, info } = useSession();
  const [asked, setAsked] = useState<{ question: string; answer(yes: boolean): void }>();
  return (
    <Page title="Compose" about={`What you publish here reaches the real users of the app ${info.app}.`} still>
      <Composer
        gateway={gatewayUrl}
        tenant={params.tenant}
        user={params.user}
        publish={(body) => api.call("POST", "events", { body })}
        eventHref={(id, tenant) => href("event", { tenant, id })}
        confirm={(question) => new Promise((answer) => setAsked({ question, answer }))}
      />
      {asked && (
        <Dialog
          title={asked.question}
          confirm="Publish"
          onConfirm={async () => asked.answer(true)}
          onClose={() => {
            // After a yes, this comes too late to count.
            asked.answer(false);
            setAsked(undefined);
          }}
        />
      )}
    </Page>
  );
}
