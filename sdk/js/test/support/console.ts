import type { Page } from "playwright-core";
import { eventually } from "./eventually.js";
import { longName } from "./shop.js";

/** Resolves once a view is shown, and has read all that it asked for. */
export async function settled(page: Page): Promise<void> {
  const idle = () => Boolean(document.querySelector("h1")) && !document.querySelector("[aria-busy=true], .loading");
  await eventually(() => page.evaluate(idle), true);
}

export async function signIn(page: Page, key: string): Promise<void> {
  await page.getByLabel("API key").fill(key);
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Sign out" }).waitFor();
  await settled(page);
}

/** Goes to a view of the console that is open, as a link would. */
export async function show(page: Page, address: string): Promise<void> {
  await page.evaluate(async (hash) => {
    if (location.hash === hash) return;
    location.hash = hash;
    await new Promise((resolve) => addEventListener("hashchange", () => setTimeout(resolve), { once: true }));
  }, `#/${address}`);
  await settled(page);
}

/** Each view of the story in shop.ts, by name: its address, and the button to press there. */
export const viewsOf = (letter: string): Record<string, [address: string, button?: string]> => ({
  overview: ["overview"],
  users: ["users?tenant=acme"],
  history: ["user?tenant=acme&user=ana"],
  verdict: ["user?tenant=acme&user=ana&event=invoice-2041"],
  "never-sent": ["user?tenant=acme&user=ana&event=refund-77"],
  inbox: ["user?tenant=acme&user=ana&tab=inbox"],
  erase: ["user?tenant=acme&user=ana", "Erase"],
  stranger: ["user?tenant=acme&user=nobody"],
  events: ["events?tenant=acme"],
  event: ["event?tenant=acme&id=order-981-shipped"],
  edit: ["event?tenant=acme&id=order-981-shipped", "Edit"],
  scheduled: ["scheduled?tenant=acme"],
  reschedule: ["event?tenant=acme&id=renewal-3", "Reschedule"],
  "dead-letters": ["dead-letters"],
  "dead-letter": [`dead-letter?id=${letter}`],
  correct: [`dead-letter?id=${letter}`, "Correct and replay"],
  compose: ["compose?tenant=acme&user=ana"],
  "long-user": [`user?tenant=globex&user=${longName}`],
  "long-events": ["events?tenant=globex"],
  "no-events": ["events"],
  error: ["events?tenant=acme&status=lost"],
});
