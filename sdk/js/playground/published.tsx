import { useState } from "preact/hooks";
import { href } from "../console/address.js";
import { call } from "./gateway.js";

export interface SentEvent {
  id: string;
  tenant: string;
  type: string;
  title: string;
  body: string;
}

/** The durable events that this page has published, to edit and retract. */
export function PublishedEvents({ events }: { events: SentEvent[] }) {
  return (
    <section class="card published" aria-label="Published">
      <h2>Published</h2>
      {events.length === 0 && (
        <p class="muted">What you publish here can then be edited or retracted, on every device.</p>
      )}
      <ul>
        {events.map((event) => (
          <Row key={`${event.tenant} ${event.id}`} event={event} />
        ))}
      </ul>
    </section>
  );
}

function Row({ event }: { event: SentEvent }) {
  const { id, tenant, type } = event;
  const [{ title, body }, setContent] = useState<Pick<SentEvent, "title" | "body">>(event);
  const [state, setState] = useState<"standing" | "editing" | "retracted">("standing");
  const [problem, setProblem] = useState("");

  async function change(method: string, next: typeof state, content?: { title: string; body: string }) {
    setProblem("");
    try {
      await call(method, `events?${new URLSearchParams({ id, tenant })}`, content);
      if (content) setContent(content);
      setState(next);
    } catch (error) {
      setProblem((error as Error).message);
    }
  }

  function save(submit: Event) {
    submit.preventDefault();
    const typed = new FormData(submit.currentTarget as HTMLFormElement);
    void change("PATCH", "standing", { title: `${typed.get("title")}`, body: `${typed.get("body")}` });
  }

  const editing = state === "editing";
  return (
    <li>
      <a href={`console/${href("event", { tenant, id })}`} target="belfry-console">
        {title || body || type}
      </a>
      {state === "retracted" ? (
        <span class="muted">Retracted</span>
      ) : (
        <>
          <button type="button" class="small" onClick={() => setState(editing ? "standing" : "editing")}>
            {editing ? "Cancel" : "Edit"}
          </button>
          <button type="button" class="small danger" onClick={() => change("DELETE", "retracted")}>
            Retract
          </button>
        </>
      )}
      {editing && (
        <form onSubmit={save}>
          <label>
            New title <input name="title" defaultValue={title} />
          </label>
          <label>
            New body <textarea name="body" rows={1} defaultValue={body} />
          </label>
          <button type="submit" class="primary">
            Save
          </button>
        </form>
      )}
      {problem && <p role="alert">{problem}</p>}
    </li>
  );
}
