import { useEffect, useState } from "preact/hooks";
import type { Query, Replies } from "./api.js";
import { useSession } from "./session.js";

export interface Load<T> {
  data?: T;
  error?: Error;
  busy: boolean;
  reload(): void;
}

/** Runs `read` whenever `subject` changes or the session is refreshed. What was read of the same subject stays meanwhile. */
export function useLoad<T>(subject: unknown, read: (left: AbortSignal) => Promise<T>): Load<T> {
  const { revision } = useSession();
  const [tries, setTries] = useState(0);
  const [last, setLast] = useState<{ name?: string; round?: string; data?: T; error?: Error }>({});
  const name = JSON.stringify(subject);
  const round = `${revision} ${tries} ${name}`;

  useEffect(() => {
    const leaving = new AbortController();
    const settle = (result: { data: T } | { error: Error }) => {
      if (leaving.signal.aborted) return;
      setLast((before) => ({ name, round, data: before.name === name ? before.data : undefined, ...result }));
    };
    read(leaving.signal).then(
      (data) => settle({ data }),
      (error: Error) => settle({ error }),
    );
    return () => leaving.abort();
  }, [round]);

  const { data, error } = last.name === name ? last : {};
  return { data, error, busy: last.round !== round, reload: () => setTries((before) => before + 1) };
}

export function useGet<Route extends keyof Replies>(route: Route, query?: Query): Load<Replies[Route]> {
  const { api } = useSession();
  return useLoad([route, query], (left) => api.get(route, query, left));
}

type PagedRoute = {
  [Route in keyof Replies]: Replies[Route] extends { next: string | null } ? Route : never;
}[keyof Replies];

export interface Rows<Row, Page = unknown> {
  rows: Row[];
  next: string | null;
  /** The page that was read last. */
  last: Page;
}

export interface Pages<Row, Page = unknown> extends Load<Rows<Row, Page>> {
  more(): void;
}

const pageSize = 25;
/** A search that matches little reads on by itself only this far. */
const pagesAtOnce = 10;

/** A list that grows by pages. The gateway's may be short or empty without being the last, so each step reads on until it has enough. */
export function usePages<Route extends PagedRoute, Row>(
  route: Route,
  query: Query,
  rowsOf: (page: Replies[Route]) => Row[],
): Pages<Row, Replies[Route]> {
  const { api, revision } = useSession();
  const [extending, setExtending] = useState<{ round: string; from: Rows<Row> }>();
  const subject = JSON.stringify([route, query]);
  const round = `${revision} ${subject}`;
  if (extending && extending.round !== round) setExtending(undefined);

  const load = useLoad(subject, async (left) => {
    const from = extending?.round === round ? extending.from : undefined;
    const found: Row[] = [];
    let next = from?.next ?? null;
    for (let pages = 1; ; pages++) {
      const last = await api.get(route, { ...query, limit: pageSize, page: next ?? undefined }, left);
      found.push(...rowsOf(last));
      next = (last as { next: string | null }).next;
      if (!next || found.length >= pageSize || pages === pagesAtOnce)
        return { rows: [...(from?.rows ?? []), ...found], next, last };
    }
  });

  function more() {
    if (load.busy || !load.data) return;
    setExtending({ round, from: load.data });
    load.reload();
  }
  return { ...load, more };
}
