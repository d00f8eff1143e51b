// JSON whose numbers keep their digits: 12345678901234567890 and 1.50 are written again as they were read.

declare global {
  interface JSON {
    rawJSON(text: string): object;
  }
}

/** As `JSON.parse`, but a number that would print differently becomes an object that `JSON.stringify` prints as it came. */
export function parseExact(text: string): unknown {
  return JSON.parse(text, (_key, value: unknown, context?: { source: string }) =>
    typeof value === "number" && context && context.source !== String(value) ? JSON.rawJSON(context.source) : value,
  );
}

export const indented = (value: unknown): string => JSON.stringify(value, null, 2);
