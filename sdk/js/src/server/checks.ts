export type Name = string | number | bigint;

export function refuse(problem: string): never {
  throw new TypeError(`Belfry: ${problem}`);
}

/** A key or a secret, less the white space that a file or a shell leaves around it. The gateway drops that too. */
export function credential(name: string, value: string | undefined): string {
  return (typeof value === "string" && value.trim()) || refuse(`${name} is missing`);
}

/** The name of a user or a tenant. A number that has lost digits would name another inbox. */
export function nameOf(field: string, value: unknown): string {
  const exact = typeof value === "bigint" || Number.isSafeInteger(value) || (typeof value === "string" && value);
  return exact ? `${value}` : refuse(`${field} must be a string that is not empty, or an exact integer`);
}

export function namesOf(field: string, values: readonly Name[] | undefined): string[] | undefined {
  if (values != null && !Array.isArray(values)) refuse(`${field} must be an array`);
  return values?.map((value, index) => nameOf(`${field}[${index}]`, value));
}

/** JSON would turn an invalid date into `null`, which the gateway takes for no time at all. */
export function timeOf<Time>(field: string, time: Time): Time {
  return time instanceof Date && Number.isNaN(+time) ? refuse(`${field} is an invalid date`) : time;
}
