import { useEffect, useState } from "preact/hooks";
import type { Draft } from "./draft.js";
import { type DraftError, eventJson } from "./event.js";

const shellWord = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;

/** The command that publishes `body`. Without a key, the shell takes it from `BELFRY_API_KEY`. */
export function curlCommand(gateway: string, body: string, key?: string): string {
  const authorization = key ? shellWord(`Authorization: Bearer ${key}`) : '"Authorization: Bearer $BELFRY_API_KEY"';
  return [
    `curl ${shellWord(`${gateway}/v1/events`)}`,
    `-H ${authorization}`,
    "-H 'Content-Type: application/json'",
    `-d ${shellWord(body)}`,
  ].join(" \\\n  ");
}

/** A card with text to copy. `text` is asked again at the click, since it may hold the time. */
export function Snippet({ heading, text }: { heading: string; text(): string }) {
  const [label, setLabel] = useState("Copy");
  useEffect(() => {
    const timer = setTimeout(() => setLabel("Copy"), 1500);
    return () => clearTimeout(timer);
  }, [label]);
  const copy = () =>
    navigator.clipboard.writeText(text()).then(
      () => setLabel("Copied"),
      () => setLabel("Not allowed"),
    );
  return (
    <section class="card composer-snippet" aria-label={heading}>
      <h2>{heading}</h2>
      {/* Only a secure page has a clipboard. */}
      {navigator.clipboard && (
        <button type="button" class="small" onClick={copy}>
          {label}
        </button>
      )}
      <pre>{text()}</pre>
    </section>
  );
}

export function Curl({ gateway, draft, apiKey }: { gateway: string; draft: Draft; apiKey?: string }) {
  const text = () => {
    try {
      return curlCommand(gateway, eventJson(draft, Date.now()), apiKey);
    } catch (error) {
      // The parser's message quotes the draft, which a shell must not be given to run.
      return `# The field ${(error as DraftError).field} is not JSON yet.`;
    }
  };
  return <Snippet heading="The same with curl" text={text} />;
}
