import { loadPushSwitch } from "../on-demand.js";
import type { Preferences, PreferencesPatch } from "../types.js";
import { h, icon } from "./dom.js";
import type { Host } from "./host.js";
import { categoryLabel, isOn } from "./quiet.js";

const knownChannels = ["inbox", "push", "email"] as const;
type Channel = (typeof knownChannels)[number];

/** The preferences view: a switch for each category and channel, the muted topics, and quiet hours. */
export class Settings {
  readonly element = h("div", { class: "settings", part: "preferences" });
  readonly #host: Host;
  #preferences!: Preferences;
  /** All that decides which controls there are. While it stays, so do they, with the focus and any press. */
  #layout?: string;
  /** Each gives one control its current value. */
  #updates: (() => void)[] = [];

  constructor(host: Host) {
    this.#host = host;
  }

  show(preferences: Preferences | undefined): void {
    const { element } = this;
    const { strings } = this.#host;
    let layout: string | undefined;
    let build = (): (Node | string)[] => [];
    if (preferences) {
      this.#preferences = preferences;
      const { available, categories, topics } = preferences;
      const channels = knownChannels.filter((channel) => channel === "inbox" || preferences.channels.includes(channel));
      const names = [...new Set([...Object.keys(available), ...Object.keys(categories).sort()])].filter(
        (name) => name !== "*",
      );
      const rows = names.map((name) => [name, categoryLabel(name, strings, preferences)] as const);
      const muted = Object.entries(topics)
        .filter(([, switches]) => Object.values(switches).includes(false))
        .map(([name]) => [name, strings.topic(name) ?? name] as const);
      layout = JSON.stringify([channels, rows, muted, strings]);
      build = () => [
        h("p", {}, strings.preferencesHint),
        this.#table(channels, rows),
        ...(muted.length ? [h("h3", {}, strings.mutedTopics), ...muted.map((topic) => this.#topic(...topic))] : []),
        channels.includes("push") ? this.#pushSwitch() : "",
        // They hold back only push and e-mail.
        ...(channels.length > 1 ? this.#quietHours() : []),
      ];
    }
    if (layout !== this.#layout) {
      this.#layout = layout;
      this.#updates = [];
      if (element.matches(":focus-within")) element.closest("section")?.focus({ preventScroll: true });
      element.replaceChildren(...build());
    }
    for (const update of this.#updates) update();
  }

  #send(patch: PreferencesPatch): void {
    this.#host.report(this.#host.client?.updatePreferences(patch));
  }

  #switch(label: string, update: (input: HTMLInputElement) => void, change: (on: boolean) => void): HTMLElement {
    const input = h("input", { type: "checkbox", role: "switch", part: "switch", "aria-label": label });
    input.onchange = () => change(input.checked);
    this.#updates.push(() => update(input));
    return input;
  }

  #table(channels: Channel[], rows: (readonly [name: string, label: string])[]): HTMLElement {
    const { strings } = this.#host;
    const row = (name: string, label: string) => {
      const required = !!this.#preferences.available[name]?.required;
      const cell = (channel: Channel) =>
        this.#switch(
          `${label}: ${strings[channel]}`,
          (input) => {
            // What is muted is sent nowhere else either.
            const silenced = channel !== "inbox" && !isOn(this.#preferences, name, "inbox");
            input.disabled = required || silenced;
            input.checked = !silenced && isOn(this.#preferences, name, channel);
          },
          (on) => this.#turn(name, channel, on),
        );
      const lock = required ? h("small", {}, icon("lock"), strings.required) : "";
      const heading = h("th", { scope: "row" }, h("bdi", {}, label), lock);
      return h("tr", {}, heading, ...channels.map((channel) => h("td", {}, h("label", {}, cell(channel)))));
    };
    return h(
      "table",
      {},
      h("tr", {}, h("td", {}), ...channels.map((channel) => h("th", { scope: "col" }, strings[channel]))),
      ...rows.map((each) => row(...each)),
      row("*", rows.length ? strings.otherCategories : strings.allCategories),
    );
  }

  #turn(name: string, channel: Channel, on: boolean): void {
    const preferences = this.#preferences;
    const { available, categories } = preferences;
    // `*` also covers the categories above it that set nothing. They are to stay as they look.
    const followers = Object.keys(name === "*" ? { ...available, ...categories } : {})
      .filter((other) => !available[other]?.required && categories[other]?.[channel] === undefined)
      .map((other) => [other, { [channel]: !on }]);
    this.#send({ categories: { ...Object.fromEntries(followers), [name]: { [channel]: on } } });
  }

  #topic(name: string, label: string): HTMLElement {
    const host = this.#host;
    const { client, strings } = host;
    const button = h("button", { class: "link", "aria-label": strings.unmute(label) }, strings.unmuteTopic);
    button.onclick = () => {
      const before = this.#preferences.topics[name] ?? null;
      const send = (switches: typeof before) => client?.updatePreferences({ topics: { [name]: switches } });
      host.change(send(null), strings.nowUnmuted(label), () => send(before));
    };
    return h("div", { class: "line" }, h("bdi", {}, label), button);
  }

  #pushSwitch(): HTMLElement {
    const place = h("div", {});
    const updates = this.#updates;
    this.#host.report(loadPushSwitch().then(({ pushSwitch }) => updates.push(pushSwitch(place, this.#host.element))));
    return place;
  }

  #quietHours(): HTMLElement[] {
    const { strings } = this.#host;
    const toggle = this.#switch(
      strings.quietHours,
      (input) => {
        input.checked = !!this.#preferences.quiet_hours;
        fields.hidden = !input.checked;
      },
      (on) => {
        const time_zone = this.#preferences.time_zone ?? Intl.DateTimeFormat().resolvedOptions().timeZone;
        this.#send(on ? { quiet_hours: { from: "22:00", to: "07:00" }, time_zone } : { quiet_hours: null });
      },
    );
    const time = (end: "from" | "to") => {
      const input = h("input", { type: "time", required: true });
      const update = () => {
        // A time that is being typed is left alone.
        if (!input.matches(":focus")) input.value = this.#preferences.quiet_hours?.[end] ?? "";
      };
      input.onchange = () => {
        // On the way to 07:30, one end may equal the other, which the gateway refuses.
        const other = this.#preferences.quiet_hours?.[end === "to" ? "from" : "to"];
        if (input.value && input.value !== other) this.#send({ quiet_hours: { [end]: input.value } });
      };
      input.onblur = update;
      this.#updates.push(update);
      return h("label", {}, strings[end], input);
    };
    const option = (value: string) => h("option", { value }, value.replaceAll("_", " "));
    const zone = h("select", {}, ...Intl.supportedValuesOf("timeZone").map(option));
    zone.onchange = () => this.#send({ time_zone: zone.value });
    this.#updates.push(() => {
      const { time_zone = "UTC" } = this.#preferences;
      // The browser lists one name for each zone, and no UTC.
      if (![...zone.options].some(({ value }) => value === time_zone)) zone.prepend(option(time_zone));
      zone.value = time_zone;
    });
    const fields = h("div", { class: "fields" }, time("from"), time("to"), h("label", {}, strings.timeZone, zone));
    const heading = h("span", {}, strings.quietHours, h("small", {}, strings.quietHoursHint));
    return [h("label", { class: "line quiet" }, heading, toggle), fields];
  }
}
