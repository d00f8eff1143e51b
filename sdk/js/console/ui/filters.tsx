import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { go, type Params } from "../address.js";
import { fromLocalInput, toLocalInput } from "../format.js";
import { useGet } from "../load.js";
import { useSession } from "../session.js";

interface FiltersProps {
  view: string;
  params: Params;
  submit: string;
  /** Controls that stay folded away until they are wanted. */
  more?: ComponentChildren;
  children: ComponentChildren;
}

type Control = HTMLInputElement | HTMLSelectElement;

const controlsOf = (form: HTMLFormElement | null) => [...(form?.querySelectorAll<Control>("[name]") ?? [])];
const isTime = (control: Control) => control.type === "datetime-local";

/** A form whose controls stand for the parameters of the same names in the view's address. */
export function Filters({ view, params, submit, more, children }: FiltersProps) {
  const { refresh } = useSession();
  const form = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => {
    for (const control of controlsOf(form.current)) {
      const value = params[control.name] ?? "";
      control.value = isTime(control) ? toLocalInput(value) : value;
      if (value) control.closest("details")?.setAttribute("open", "");
    }
  }, [JSON.stringify(params)]);

  function apply(event: Event) {
    event.preventDefault();
    const entered = controlsOf(form.current).map(
      (control) => [control.name, isTime(control) ? fromLocalInput(control.value) : control.value.trim()] as const,
    );
    if (entered.every(([name, value]) => value === (params[name] ?? ""))) refresh();
    else go(view, { ...params, ...Object.fromEntries(entered) });
  }

  return (
    <search>
      <form ref={form} class="filters" autocomplete="off" onSubmit={apply}>
        {children}
        <button type="submit">{submit}</button>
        {more && (
          <details>
            <summary>More filters</summary>
            <div class="filters">{more}</div>
          </details>
        )}
      </form>
    </search>
  );
}

export function Field({ label, name, placeholder }: { label: string; name: string; placeholder?: string }) {
  return (
    <label>
      {label} <input name={name} placeholder={placeholder} spellcheck={false} autocapitalize="none" />
    </label>
  );
}

export const TimeField = ({ label, name }: { label: string; name: string }) => (
  <label class="time">
    {label} <input name={name} type="datetime-local" step={1} />
  </label>
);

/** Suggests the app's first tenants, and takes any. */
export function TenantField({ placeholder }: { placeholder?: string }) {
  const { data } = useGet("tenants", { limit: 200 });
  const list = useId();
  return (
    <label>
      Tenant
      <input name="tenant" list={list} placeholder={placeholder} />
      <datalist id={list}>
        {data?.tenants.map((tenant) => (
          <option key={tenant} value={tenant} />
        ))}
      </datalist>
    </label>
  );
}
