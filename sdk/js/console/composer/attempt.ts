import { useRef, useState } from "preact/hooks";
import type { Draft, TextName } from "./draft.js";
import { DraftError, eventJson, requireComplete } from "./event.js";

export interface Reply {
  status: number;
  text: string;
}

export interface Published {
  id: string;
  tenant: string;
  /** Such as "201 stored for 2 users". */
  summary: string;
}

export type Outcome =
  { state: "waiting" } | ({ state: "published" } & Published) | { state: "failed"; message: string; field?: TextName };

export interface Publisher {
  /** Sends the body to `POST /v1/events`, and rejects if no answer comes in time. */
  publish(body: string): Promise<Reply>;
  /** Asked before an event goes to everyone. */
  confirm?(question: string): Promise<boolean>;
  onPublished?(published: Published, draft: Draft): void;
}

interface Attempt {
  draft: string;
  at: number;
  body?: string;
  over?: boolean;
  /** The gateway may have stored the event without saying so. */
  inDoubt?: boolean;
}

/** The same draft again within this many milliseconds is a double click. */
const doubleClick = 500;

// `crypto.randomUUID` is missing on a page that is not secure, as a console on an internal address may be.
const newId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(10)), (byte) => byte.toString(16).padStart(2, "0")).join("");

interface Answer {
  id?: string;
  status?: string;
  recipients?: number;
  replayed?: boolean;
  error?: { message?: string };
}

function answerIn(text: string): Answer {
  try {
    return { ...JSON.parse(text) };
  } catch {
    return {};
  }
}

/** Why a reply is a failure, in the gateway's words. */
export function complaintOf({ status, text }: Reply): string {
  const message = answerIn(text).error?.message ?? "is not the gateway's answer. Is a proxy in the way?";
  return `${status} ${message}`;
}

function publishedIn(reply: Reply, tenant: string): Published {
  const { id, status, recipients, replayed } = answerIn(reply.text);
  if (!id || !status) throw new Error(complaintOf(reply));
  let detail = recipients === undefined ? "" : ` for ${recipients} ${recipients === 1 ? "user" : "users"}`;
  if (replayed) detail = " earlier: this id is known, so nothing new was sent";
  if (status === "retracted") detail = ": nothing was stored, so give it another id";
  return { id, tenant, summary: `${reply.status} ${status}${detail}` };
}

/** Gives each attempt its own outcome. One that was left in doubt is repeated with the same id and times. */
export function useAttempts({ publish, confirm, onPublished }: Publisher) {
  const [outcome, setOutcome] = useState<Outcome>();
  const latest = useRef<Attempt | undefined>(undefined);

  async function send(draft: Draft, attempt: Attempt): Promise<Outcome | undefined> {
    requireComplete(draft);
    attempt.body ??= eventJson({ ...draft, id: draft.id.trim() || newId() }, Date.now());
    const tenant = draft.tenant.trim() || "default";
    const question = `Send this to everyone in the tenant “${tenant}”?`;
    if (draft.audience === "everyone" && confirm && !(await confirm(question))) return undefined;
    const doubtedBefore = attempt.inDoubt;
    attempt.inDoubt = true;
    const reply = await publish(attempt.body);
    // A refusal says nothing of an earlier try.
    attempt.inDoubt = reply.status >= 500 || (doubtedBefore && reply.status >= 300);
    const published = publishedIn(reply, tenant);
    onPublished?.(published, draft);
    return { state: "published", ...published };
  }

  async function submit(draft: Draft, at: number): Promise<Outcome | undefined> {
    const attempt: Attempt = { draft: JSON.stringify(draft), at };
    const before = latest.current?.draft === attempt.draft ? latest.current : undefined;
    if (before && (!before.over || (!before.inDoubt && at - before.at < doubleClick))) return undefined;
    if (before?.inDoubt) Object.assign(attempt, { body: before.body, inDoubt: true });
    latest.current = attempt;
    setOutcome({ state: "waiting" });
    const result = await send(draft, attempt).catch(
      (error: Error): Outcome => ({
        state: "failed",
        message: error.message,
        field: error instanceof DraftError ? error.field : undefined,
      }),
    );
    attempt.over = true;
    if (attempt !== latest.current) return undefined;
    setOutcome(result);
    return result;
  }

  return { outcome, submit };
}
