// The playground of `belfry dev`: the composer, beside two devices of one user.
import "../console/styles/base.css";
import { render } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Published } from "../console/composer/attempt.js";
import { Snippet } from "../console/composer/curl.js";
import { blankDraft, type Draft, writeUser } from "../console/composer/draft.js";
import { DraftComposer } from "../console/composer/index.js";
import type { Belfry } from "../src/index.js";
import { Device } from "./device.js";
import { type ExampleName, examples, prepare } from "./examples.js";
import { fetchKey, gateway, type Identity, queryOf, send } from "./gateway.js";
import { firstIdentity, IdentityForm, useIdentity } from "./identity.js";
import { PublishedEvents, type SentEvent } from "./published.js";
import { PushButton } from "./push.js";
import "./playground.css";

const eventsKept = 8;

const phoneTabs = [
  { label: "Mentions", category: "mentions" },
  { label: "Comments", category: "comments" },
];

const draftOf = (example: ExampleName, { tenant, user }: Identity): Draft => ({
  ...blankDraft,
  tenant,
  users: writeUser(user),
  ...examples[example].fields,
});

const snippetFor = (identity: Identity) =>
  `<script src="${gateway}/sdk/belfry.js"></script>
<belfry-inbox token-url="${gateway}/dev/token${queryOf(identity)}"></belfry-inbox>`;

function Playground() {
  const { typed, shown, problem, follow } = useIdentity();
  const [example, setExample] = useState<ExampleName>("Order");
  const [draft, setDraft] = useState(() => draftOf(example, firstIdentity));
  const [key, setKey] = useState<string>();
  const [client, setClient] = useState<Belfry>();
  const [sent, setSent] = useState<SentEvent[]>([]);
  const prepared = useRef(new Map<string, Promise<void>>());

  function prepareOnce(identity: Identity): Promise<void> {
    const name = queryOf(identity);
    // If it fails, only two examples suffer, and the next publish tries again.
    const preparing = prepared.current.get(name) ?? prepare(identity).catch(() => void prepared.current.delete(name));
    prepared.current.set(name, preparing);
    return preparing;
  }

  // Publishing asks again, and shows a failure.
  useEffect(() => void fetchKey().then(setKey, () => {}), []);
  useEffect(() => void (shown && prepareOnce(shown)), [shown]);

  function type(change: Partial<Identity>) {
    const before = writeUser(typed.current.user);
    const { tenant, user } = { ...typed.current, ...change };
    typed.current = { tenant, user };
    // A list of users that was typed on purpose stays.
    setDraft((old) => ({ ...old, tenant, users: old.users === before ? writeUser(user) : old.users }));
  }

  async function publish(body: string) {
    await prepareOnce(await follow());
    const current = await fetchKey();
    setKey(current);
    return send("POST", "events", body, current);
  }

  function remember({ id, tenant }: Published, { delivery, type, title, body }: Draft) {
    if (delivery === "live") return;
    const known = (event: SentEvent) => event.id === id && event.tenant === tenant;
    setSent((old) => (old.some(known) ? old : [{ id, tenant, type, title, body }, ...old].slice(0, eventsKept)));
  }

  function choose(name: ExampleName) {
    setExample(name);
    setDraft(draftOf(name, typed.current));
  }

  return (
    <>
      <header class="top">
        <h1>
          Belfry <span>playground</span>
        </h1>
        <nav>
          <a href="console/" target="belfry-console">
            Console
          </a>
          <a href="dev/mail/" target="belfry-mail">
            Mailbox
          </a>
        </nav>
        <IdentityForm problem={problem} onType={type} follow={follow} />
      </header>
      <main>
        <div class="column">
          <DraftComposer
            gateway={gateway}
            curlKey={key}
            draft={draft}
            fixedTenant
            onChange={(change) => setDraft((old) => ({ ...old, ...change }))}
            publish={publish}
            onPublished={remember}
          >
            <fieldset class="examples" aria-label="Examples">
              {(Object.keys(examples) as ExampleName[]).map((name) => (
                <button key={name} type="button" aria-pressed={name === example} onClick={() => choose(name)}>
                  {name}
                </button>
              ))}
            </fieldset>
            <div class="note">
              <p aria-live="polite">{examples[example].note}</p>
              {example === "Push" && <PushButton client={client} />}
            </div>
          </DraftComposer>
        </div>
        <div class="devices">
          <Device name="Laptop" identity={shown} firstTransport="websocket" onClient={setClient} />
          <Device name="Phone" identity={shown} firstTransport="sse" tabs={phoneTabs} />
          <PublishedEvents events={sent} />
          <Snippet heading="A bell on your own page" text={() => snippetFor(shown ?? firstIdentity)} />
          <Snippet heading="The API key, to sign in to the console" text={() => key ?? ""} />
        </div>
      </main>
    </>
  );
}

render(<Playground />, document.body);
