import type { Page } from "playwright-core";
import type { Preferences } from "../../src/index.js";
import { eventually } from "./eventually.js";
import type { Gateway } from "./gateway.js";

export const toggle = (page: Page, name: string) => page.getByRole("switch", { name, exact: true });

/** Each switch of the table is a 1 or a 0, with a ! if it is disabled. */
export const expectSwitches = (page: Page, states: string) =>
  eventually(
    () =>
      page
        .locator("td input")
        .evaluateAll((all: HTMLInputElement[]) =>
          all.map((one) => (one.checked ? "1" : "0") + (one.disabled ? "!" : "")).join(" "),
        ),
    states,
  );

export function storedPreferences(gateway: Gateway) {
  const preferencesOf = (user: string) => gateway.call<Preferences>("GET", `inbox/preferences?user=${user}`);
  const expectPreferred = (user: string, field: keyof Preferences, value: unknown) =>
    eventually(async () => (await preferencesOf(user))[field], value);
  return { preferencesOf, expectPreferred };
}
