// A view's address is the fragment, as in #/user?tenant=acme&user=42. So it needs no route on the
// server, works under any prefix, and keeps users' names out of access logs.
import { useLayoutEffect, useState } from "preact/hooks";

export type Params = Record<string, string | undefined>;

export interface Address {
  view: string;
  params: Params;
}

export function href(view: string, params: Params = {}): string {
  const query = String(
    new URLSearchParams(Object.entries(params).flatMap(([name, value]) => (value ? [[name, value]] : []))),
  );
  return `#/${view}${query && `?${query}`}`;
}

export const go = (view: string, params?: Params) => location.assign(href(view, params));

/** As `go`, but adds no step to the browser's history. */
export const amend = (view: string, params?: Params) => location.replace(href(view, params));

function current(): Address {
  const [, view = "", query] = /^#?\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return { view, params: Object.fromEntries([...new URLSearchParams(query)].filter(([, value]) => value)) };
}

export function useAddress(): Address {
  const [address, setAddress] = useState(current);
  useLayoutEffect(() => {
    const follow = () => setAddress(current());
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return address;
}
