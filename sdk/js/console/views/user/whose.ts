/** Whose page it is. It serves as the query of that user's routes, and as the page's address. */
export type Whose = { tenant: string; user: string };
