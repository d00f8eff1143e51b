import type { ComponentChildren } from "preact";
import { timeOf } from "../format.js";
import { indented } from "../json.js";

export type Tone = "good" | "warn" | "bad" | "accent" | "plain";

export const Badge = ({ tone = "plain", children }: { tone?: Tone; children: ComponentChildren }) => (
  <span class="badge" data-tone={tone}>
    {children}
  </span>
);

export const Time = ({ at, beside }: { at: string; beside?: string }) => (
  <time dateTime={at} title={at}>
    {timeOf(at, beside)}
  </time>
);

export const Json = ({ value }: { value: unknown }) => <pre class="payload">{indented(value)}</pre>;

/** Names with their values, less those that have none. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }) {
  const known = Object.entries(of).filter(([, value]) => value || value === 0);
  return (
    <dl class="facts">
      {known.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

interface TableProps<Row> {
  rows: Row[];
  /** Each column's heading and cell. On a narrow screen, a row becomes a block under its first cell. */
  columns: Record<string, (row: Row) => ComponentChildren>;
}

export function Table<Row>({ rows, columns }: TableProps<Row>) {
  return (
    <table class="table">
      <thead>
        <tr>
          {Object.keys(columns).map((heading) => (
            <th key={heading} scope="col">
              {heading}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row, index) => (
          <tr key={index}>
            {Object.entries(columns).map(([heading, cell]) => (
              <td key={heading} data-heading={heading}>
                {cell(row)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function Figure({
  name,
  value,
  children,
}: {
  name: string;
  value: ComponentChildren;
  children?: ComponentChildren;
}) {
  return (
    <div class="card figure">
      <dt>{name}</dt>
      <dd class="value">{value}</dd>
      {children && <dd>{children}</dd>}
    </div>
  );
}

export function Callout({ tone, title, children }: { tone: Tone; title: string; children?: ComponentChildren }) {
  return (
    <div class="callout" data-tone={tone} role="status">
      <strong>{title}</strong>
      {children}
    </div>
  );
}
