import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect } from "preact/hooks";
import { useSession } from "../session.js";
import { Icon } from "./icon.js";

export const focusHeading = () => document.querySelector("h1")?.focus({ preventScroll: true });

interface PageProps {
  title: string;
  /** A line under the title. */
  about?: ComponentChildren;
  back?: { href: string; label: string };
  actions?: ComponentChildren;
  /** It reads nothing, so there is nothing to refresh. */
  still?: boolean;
  children: ComponentChildren;
}

export function Page({ title, about, back, actions, still, children }: PageProps) {
  const { refresh } = useSession();
  useLayoutEffect(() => {
    document.title = `${title} · Belfry console`;
  }, [title]);
  return (
    <>
      <div class="page-head">
        <div>
          {back && (
            <a class="back" href={back.href}>
              <span aria-hidden="true">‹ </span>
              {back.label}
            </a>
          )}
          <h1 tabIndex={-1}>
            <bdi>{title}</bdi>
          </h1>
          {about && <p class="muted">{about}</p>}
        </div>
        <div class="actions">
          {actions}
          {!still && (
            <button type="button" class="refresh" aria-label="Refresh" title="Refresh" onClick={() => refresh()}>
              <Icon name="refresh" />
            </button>
          )}
        </div>
      </div>
      {children}
    </>
  );
}

export function Card({
  title,
  aside,
  children,
}: {
  title: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}) {
  const id = useId();
  return (
    <section class="card stack" aria-labelledby={id}>
      <div class="card-head">
        <h2 id={id}>{title}</h2>
        {aside}
      </div>
      {children}
    </section>
  );
}
