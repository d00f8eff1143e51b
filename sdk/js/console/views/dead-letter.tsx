import { useState } from "preact/hooks";
import { go, href, type Params } from "../address.js";
import type { Schemas } from "../api.js";
import { number, plural, timeOf } from "../format.js";
import { useGet } from "../load.js";
import { useSession } from "../session.js";
import { Action, type Values } from "../ui/dialog.js";
import { Card, Page } from "../ui/page.js";
import { Callout, Facts, Json, Time } from "../ui/parts.js";
import { Empty, Loaded } from "../ui/states.js";
import { DeadLetters } from "./dead-letters.js";

type Letter = Schemas["DeadLetter"];

/** A letter that was on its way out holds no event to correct. */
const isOutgoing = ({ source, reason }: Letter) =>
  source === "webhook" || (["push", "email"].includes(source) && reason === `${source}_failed`);

export const DeadLetter = ({ params: { id } }: { params: Params }) =>
  id ? <LetterPage id={id} /> : <DeadLetters params={{}} />;

function LetterPage({ id }: { id: string }) {
  const { api, can } = useSession();
  const load = useGet("dead-letters", { id });
  const [result, setResult] = useState<string>();
  const letter = load.data?.items[0];
  const route = `dead-letters/${encodeURIComponent(id)}`;

  async function replay(body?: string) {
    const { text } = await api.send("POST", `${route}/replay`, { body });
    const { id: eventId, status, events = 1 } = JSON.parse(text) as Schemas["PublishResult"];
    const others = events > 1 ? ` It is the first of ${plural(events, "event")}.` : "";
    const outcome = status === "retracted" ? "was retracted earlier, so nothing was stored" : `is ${status}`;
    setResult(`The event ${eventId} ${outcome}.${others}`);
    return "The dead letter was replayed.";
  }

  async function correct(values: Values) {
    // An empty body would replay the original.
    if (!values("event").trim()) throw new Error("Enter the corrected event.");
    return replay(values("event"));
  }

  async function remove() {
    await api.send("DELETE", route);
    go("dead-letters");
    return "The dead letter was deleted.";
  }

  const outgoing = letter && isOutgoing(letter);
  const actions = letter && can("manage") && (
    <>
      {!letter.replayed_at && !outgoing && (
        <Action
          label="Correct and replay"
          title="Correct and replay"
          confirm="Publish the correction"
          perform={correct}
        >
          <p class="muted">
            This is published as one event, without the source's map. It failed with: {letter.message ?? letter.reason}
          </p>
          <label>
            Corrected event{" "}
            <textarea name="event" class="code tall" rows={8} spellcheck={false} defaultValue={letter.payload} />
          </label>
        </Action>
      )}
      {!letter.replayed_at && (
        <Action label="Replay as it is" title="Replay it as it is?" confirm="Replay" perform={() => replay()}>
          <p>
            {outgoing ? "It is sent again." : "The source's settings and map of today apply."} That helps if the cause
            has been mended since.
          </p>
        </Action>
      )}
      <Action label="Delete" title="Delete this dead letter?" confirm="Delete" danger perform={remove}>
        <p>Its message is lost for good, and cannot be replayed.</p>
      </Action>
    </>
  );
  return (
    <Page title={`Dead letter ${id}`} back={{ href: href("dead-letters"), label: "Dead letters" }} actions={actions}>
      <Loaded load={load}>
        {({ items: [letter] }) =>
          letter ? (
            <Details letter={letter} result={result} />
          ) : (
            <div class="card">
              <Empty title="This app has no such dead letter">It may have been deleted.</Empty>
            </div>
          )
        }
      </Loaded>
    </Page>
  );
}

function Details({ letter, result }: { letter: Letter; result?: string }) {
  const { reason, message, payload, payload_base64, replayed_at, headers } = letter;
  return (
    <>
      {replayed_at ? (
        <Callout tone="good" title={`Replayed on ${timeOf(replayed_at)}`}>
          {result && <p>{result}</p>}
        </Callout>
      ) : (
        <Callout tone="bad" title={message ?? reason} />
      )}
      <div class="with-aside">
        <Card title="Original message">
          {payload ? <pre class="payload">{payload}</pre> : <Empty title="It was empty" />}
          {payload_base64 && (
            <details>
              <summary>It is not UTF-8. Its exact bytes, in base64</summary>
              <pre class="payload">{payload_base64}</pre>
            </details>
          )}
        </Card>
        <Card title="Details">
          <Facts
            of={{
              Reason: <code>{reason}</code>,
              Source: letter.source,
              Tenant: letter.tenant,
              Failed: <Time at={letter.failed_at} />,
              Attempts: number(letter.attempts),
              Subject: letter.subject,
              Key: letter.key,
              Trace: letter.trace_id && <code>{letter.trace_id}</code>,
              Headers: headers && <Json value={headers} />,
            }}
          />
        </Card>
      </div>
    </>
  );
}
