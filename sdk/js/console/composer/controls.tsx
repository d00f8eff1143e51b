import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

interface Bound {
  label: string;
  name: string;
  value: string;
  onValue(value: string): void;
  invalid?: boolean;
}

interface TextProps extends Bound {
  hint?: string;
  wide?: boolean;
  /** Keeps line breaks. */
  lines?: number;
  code?: boolean;
}

export function Text({ label, name, value, onValue, invalid, hint, wide, lines, code }: TextProps) {
  const shared = {
    name,
    value,
    placeholder: hint,
    class: code ? "code" : undefined,
    autocomplete: "off",
    "aria-invalid": invalid || undefined,
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) => onValue(currentTarget.value),
  } as const;
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: either branch is the control.
    <label class={wide ? "composer-wide" : undefined}>
      {label}
      {lines ? <textarea rows={lines} {...shared} /> : <input {...shared} />}
    </label>
  );
}

/** `options` has each value's label. */
export function Choice({ label, name, value, onValue, options }: Bound & { options: Record<string, string> }) {
  return (
    <label>
      {label}
      <select name={name} value={value} onChange={({ currentTarget }) => onValue(currentTarget.value)}>
        {Object.entries(options).map(([option, text]) => (
          <option key={option} value={option}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

interface SectionProps {
  heading: string;
  /** Some field in it has a value, which must not go out unseen. */
  used: boolean;
  note?: string;
  children: ComponentChildren;
}

/** Fields that most events do without, folded away until they are wanted. */
export function Section({ heading, used, note, children }: SectionProps) {
  const details = useRef<HTMLDetailsElement>(null);
  useLayoutEffect(() => {
    if (details.current && !details.current.matches(":focus-within")) details.current.open = used;
  }, [used]);
  return (
    <details ref={details} class="composer-section">
      <summary>
        {heading}
        {used && <span class="composer-used">in use</span>}
      </summary>
      <div class="composer-fields">
        {note && <p class="composer-wide muted">{note}</p>}
        {children}
      </div>
    </details>
  );
}

interface ListProps<Entry> {
  /** What one entry is called. */
  noun: string;
  entries: Entry[];
  fresh: Entry;
  most: number;
  onEntries(entries: Entry[]): void;
  children(bind: (field: keyof Entry & string) => Omit<Bound, "label">): ComponentChildren;
}

export function List<Entry extends Record<string, string>>(props: ListProps<Entry>) {
  const { noun, entries, fresh, most, onEntries, children } = props;
  const add = useRef<HTMLButtonElement>(null);
  const full = entries.length >= most;
  const remove = (index: number) => {
    onEntries(entries.toSpliced(index, 1));
    add.current?.focus();
  };
  return (
    <>
      {entries.map((entry, index) => (
        <fieldset key={index} class="composer-entry composer-wide">
          <legend>{`${noun} ${index + 1}`}</legend>
          <div class="composer-fields">
            {children((field) => ({
              name: `${noun}-${index + 1}-${field}`.toLowerCase(),
              value: entry[field] ?? "",
              onValue: (value) => onEntries(entries.with(index, { ...entry, [field]: value })),
            }))}
          </div>
          <button type="button" class="small" aria-label={`Remove ${noun} ${index + 1}`} onClick={() => remove(index)}>
            Remove
          </button>
        </fieldset>
      ))}
      <button
        ref={add}
        type="button"
        class="small composer-add"
        aria-disabled={full}
        onClick={() => full || onEntries([...entries, fresh])}
      >
        {full ? `At most ${most}` : `Add a ${noun.toLowerCase()}`}
      </button>
    </>
  );
}
