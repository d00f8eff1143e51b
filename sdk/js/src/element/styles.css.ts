export const styles: string = `
:host { display: inline-block; vertical-align: middle; }
:host([inline]) { display: block; }
:host([hidden]), [hidden] { display: none !important; }
/* Nothing of the page's is inherited, but for its direction, its language and its ways of hiding or disabling things. */
:where(.bell, .badge, #panel, .toasts, .spoken) { all: initial; visibility: inherit; pointer-events: inherit; -webkit-locale: inherit; }
* { box-sizing: border-box; }

#panel, .toasts, .badge {
  --_accent: var(--belfry-accent, light-dark(#4f46e5, #a5a8ff));
  --_danger: var(--belfry-danger, light-dark(#c41e3a, #ff8c9c));
  --_surface: var(--belfry-background, light-dark(#fff, #1c1d24));
  --_text: var(--belfry-text, light-dark(#181a22, #ededf3));
  --_muted: var(--belfry-muted, light-dark(#626777, #a2a6b6));
  --_line: var(--belfry-border, light-dark(#e6e7ec, #32343f));
  --_radius: var(--belfry-radius, 14px);
  --_tint: color-mix(in srgb, var(--_accent) 6%, var(--_surface));
  --_hover: color-mix(in srgb, var(--_text) 6%, var(--_surface));
  --_shadow: var(--belfry-shadow, 0 16px 40px -8px #0003, 0 2px 6px #0001);
  color-scheme: light dark;
  color: var(--_text);
  font: 400 var(--belfry-font-size, 14px) / 1.43 var(--belfry-font, Inter, system-ui, sans-serif);
}
:host([theme="light"]) :is(#panel, .toasts) { color-scheme: light; }
:host([theme="dark"]) :is(#panel, .toasts) { color-scheme: dark; }

svg { width: 18px; height: 18px; fill: none; stroke: currentColor; stroke-width: 1.7; stroke-linecap: round; stroke-linejoin: round; }
button { padding: 0; border: 0; background: none; color: inherit; font: inherit; cursor: pointer; }
:focus-visible { outline: 2px solid var(--_accent); outline-offset: -2px; }
.spoken { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); white-space: nowrap; }
.link { padding: 5px 8px; border-radius: 8px; color: var(--_accent); font-size: 0.93em; font-weight: 500; }
.link[aria-disabled="true"] { color: var(--_muted); opacity: 0.6; cursor: default; }
.tool { display: grid; flex: none; place-items: center; width: 30px; height: 30px; border-radius: 8px; color: var(--_muted); }
.tool:hover, .bell:hover, [role="menuitem"]:hover, .link:not([aria-disabled="true"]):hover { background: #8882; }

.bell { --_accent: currentColor; position: relative; display: grid; place-items: center; width: 40px; height: 40px; border-radius: 10px; }
.bell svg { width: 24px; height: 24px; }
.badge {
  position: absolute; cursor: inherit; top: 1px; inset-inline-end: 2px; min-width: 18px; padding: 0 5px; border-radius: 9px;
  background: var(--belfry-badge, #dc2643); color: var(--belfry-badge-text, #fff);
  font-size: 11px; font-weight: 600; line-height: 18px; text-align: center; white-space: nowrap;
}

#panel {
  position: relative; display: flex; flex-direction: column; overflow: hidden; overflow-wrap: break-word; height: 100%; margin: 0; padding: 0; outline: 0;
  border: 1px solid var(--_line); border-radius: var(--_radius); background: var(--_surface);
}
#panel[popover] {
  position: fixed; z-index: 9999; inset: var(--_top) auto var(--_bottom) var(--_left);
  width: min(var(--belfry-width, 400px), 100% - 16px); height: auto; max-height: min(var(--belfry-height, 560px), var(--_room));
  box-shadow: var(--_shadow); animation: appear 0.14s ease-out;
}
#panel:not([popover]) { max-height: var(--belfry-height, 560px); }
header { display: flex; flex: none; flex-wrap: wrap; align-items: center; gap: 4px; padding: 12px 10px 2px; }
/* Long translations wrap between words. */
h2, header .link, [role="tab"] { flex: 1 1 min-content; min-width: 0; max-width: max-content; }
header .link { flex-grow: 2; }
header:has(+ [hidden]) { min-height: 53px; padding-bottom: 10px; border-bottom: 1px solid var(--_line); }
#back { margin-inline-end: -8px; }
#back:dir(rtl) { scale: -1 1; }
h2 { margin-block: 0; margin-inline: 8px auto; font-size: 1.14em; font-weight: 600; letter-spacing: -0.01em; }
#close { display: none; }

[role="tablist"] { display: flex; flex-wrap: wrap; padding: 0 8px; border-bottom: 1px solid var(--_line); }
[role="tab"] { position: relative; display: flex; align-items: center; padding: 9px var(--_pad, 10px) 11px; border-radius: 8px; color: var(--_muted); font-weight: 500; }
[role="tablist"]:has([title]) { flex: none; flex-wrap: nowrap; overflow: auto hidden; scrollbar-width: thin; }
[role="tablist"]:has([title]) > * { flex: none; padding-inline: var(--_pad, 8px); }
[role="tab"]:not([title]) + [title] { margin-inline-start: auto; }
[role="tab"]:hover, [aria-selected="true"][role] { color: var(--_text); }
[aria-selected="true"]::before { content: ""; position: absolute; inset: auto 8px 0; border-top: 2px solid var(--_accent); }
[data-count]::after {
  content: attr(data-count); margin-inline-start: 6px; padding: 1px 6px; border-radius: 9px;
  background: color-mix(in srgb, var(--_accent) 14%, transparent); color: var(--_accent); font-size: 0.82em; font-weight: 600;
}
.notice {
  display: flex; align-items: center; justify-content: space-between; padding: 8px 18px; font-size: 0.93em;
  background: light-dark(#fff6dd, #3a2f14); color: light-dark(#6e4a00, #f4d58a);
}
.notice .link { flex: none; max-width: 45%; margin-block: -5px; margin-inline: 8px -8px; color: inherit; text-decoration: underline; }
.undo {
  display: flex; align-items: center; justify-content: space-between; gap: 8px; margin: 8px; padding: 6px; padding-inline-start: 14px;
  border-radius: calc(var(--_radius) * 0.7); background: var(--_text); color: var(--_surface); animation: appear 0.14s ease-out;
}
.undo .link { flex: none; max-width: 45%; color: inherit; font-weight: 600; text-decoration: underline; text-underline-offset: 3px; outline-color: currentColor; }

#view { position: relative; flex: auto; overflow: hidden auto; overscroll-behavior: contain; scrollbar-width: thin; }
ul { margin: -1px 0 0; padding: 0; list-style: none; }
/* A sibling selector here would restyle every row for each new one. */
.item, .toast { display: grid; grid-template-columns: minmax(0, 1fr) auto; }
.item { --_start: 34px; position: relative; border-top: 1px solid var(--_line); }
.long > .item { content-visibility: auto; contain-intrinsic-size: auto 80px; }
.unread { background: var(--_tint); }
.unread::before {
  content: ""; position: absolute; top: 19px; inset-inline-start: 16px;
  border: 4px solid var(--_accent); border-radius: 50%; pointer-events: none;
}
.summary {
  position: relative; display: grid; grid-area: 1 / 1; grid-template-columns: minmax(0, 1fr); align-content: start; gap: 2px; padding: 13px 18px 11px; padding-inline-start: var(--_start);
  color: inherit; text-decoration: none; cursor: pointer;
}
.avatar {
  position: absolute; top: 14px; inset-inline-start: calc(var(--_start) - 48px); display: none; place-items: center; width: 36px; height: 36px; overflow: hidden;
  border-radius: 50%; background: #8882; color: var(--_muted); font-size: 13px; font-weight: 600;
}
.actor { background: light-dark(oklch(0.9 0.06 var(--_hue)), oklch(0.38 0.07 var(--_hue))); color: light-dark(oklch(0.38 0.1 var(--_hue)), oklch(0.93 0.05 var(--_hue))); }
.avatar img { width: 36px; height: 36px; object-fit: cover; }
.faces .avatar { display: grid; }
.faces > .item { --_start: 72px; }
.faces > .unread::before { top: 28px; inset-inline-start: 9px; }
.title, .body { display: -webkit-box; overflow: hidden; overflow-wrap: anywhere; -webkit-box-orient: vertical; -webkit-line-clamp: 2; }
.title { font-weight: 500; }
.unread .title, .toast .title { font-weight: 600; }
.body { color: var(--_muted); white-space: pre-line; -webkit-line-clamp: 3; }
.expanded > * { -webkit-line-clamp: none; }
.title:empty, .body:empty { display: none; }
.title:empty + .body { color: inherit; }
.meta { display: flex; flex-wrap: wrap; gap: 2px 8px; margin-top: 3px; margin-inline-end: var(--_tools, 84px); color: var(--_muted); font-size: 0.86em; }
.tag, th small { display: flex; align-items: center; gap: 4px; }
.tag { padding: 0 6px; border-radius: 6px; background: #8882; color: var(--_text); }
.tag svg, small svg { flex: none; width: 12px; height: 12px; stroke-width: 2.2; }
.tools { position: absolute; grid-area: 1 / 1 / 2 / 2; bottom: 3px; inset-inline-end: 10px; display: flex; }
/* A row of the page's own has no avatar, and no line of its own for the tools. */
.own:not([hidden]), .own:not([hidden]) ~ .choices { --_start: 34px; }
.own:not([hidden]) ~ .tools { border-radius: 8px; background: inherit; }
@media (hover: none) { .own { padding-bottom: 38px; } }

.choices { grid-area: 2 / 1 / 3 / 3; padding: 0 18px 13px; padding-inline-start: var(--_start); font-size: 0.93em; }
.choices div { display: flex; flex-wrap: wrap; gap: 8px; }
.action, .outcome { min-width: 0; padding: 5px 14px; border: 1px solid color-mix(in srgb, var(--_text) 20%, transparent); border-radius: 8px; font-weight: 500; overflow-wrap: anywhere; }
.action { background: var(--_surface); }
.action:hover { filter: brightness(0.94); }
.action:focus-visible, .settings input:focus-visible { outline-offset: 2px; }
.action[aria-disabled] { opacity: 0.55; cursor: progress; }
.primary { border-color: transparent; background: var(--_accent); color: var(--_surface); }
.danger, .note { color: var(--_danger); }
.outcome { display: flex; align-items: center; gap: 6px; padding-inline: 0 8px; border-color: transparent; color: inherit; outline-offset: 2px; }
.outcome svg { flex: none; color: var(--_accent); stroke-width: 2.2; }
.note:not(:empty) { display: block; margin-top: 4px; }

[role="menu"] {
  position: fixed; inset: var(--_top) auto var(--_bottom) var(--_left); width: max-content; max-width: min(320px, 100% - 16px); max-height: var(--_room); margin: 0; padding: 5px;
  border: 1px solid var(--_line); border-radius: calc(var(--_radius) * 0.8); background: light-dark(var(--_surface), var(--_hover)); color: inherit; box-shadow: var(--_shadow); animation: appear 0.1s ease-out;
}
[role="menuitem"] { position: relative; display: flex; align-items: center; gap: 10px; width: 100%; padding: var(--_entry, 7px) 10px; border-radius: 7px; text-align: start; overflow-wrap: anywhere; }
[role="menuitem"] svg { flex: none; color: var(--_muted); }
[role="menuitem"] small { flex: none; margin-inline-start: auto; padding-inline-start: 8px; }
.for-clock + .for-mute { margin-top: 9px; }
.for-clock + .for-mute::before { content: ""; position: absolute; inset: -5px -5px auto; border-top: 1px solid var(--_line); }
small { color: var(--_muted); font-size: 0.86em; font-weight: 400; }

.settings:not(:empty) { padding: 0 18px 8px; }
.settings p { margin: 12px 0 4px; color: var(--_muted); font-size: 0.93em; }
table { width: 100%; border-collapse: collapse; }
td, th { padding: 0; }
[scope="col"] { width: 56px; padding: 6px 4px; color: var(--_muted); font-size: 0.86em; font-weight: 500; overflow-wrap: normal; }
[scope="row"] { padding: 11px 0; font-weight: 500; text-align: start; overflow-wrap: anywhere; }
tr + tr, .line { border-top: 1px solid var(--_line); }
td label { display: grid; place-items: center; height: 42px; }
h3 { margin: 18px 0 8px; font-size: 1em; font-weight: 600; }
.line { display: flex; align-items: center; justify-content: space-between; gap: 12px; padding: 7px 0; overflow-wrap: anywhere; }
.line > :last-child { flex: none; }
.line .link { margin-inline-end: -4px; }
.quiet { padding-block: 14px; padding-inline-end: 11px; font-weight: 600; }
.quiet small { display: block; }
[role="switch"] {
  width: 34px; height: 20px; margin: 0; border-radius: 10px; appearance: none; cursor: pointer; transition: background 0.15s;
  background: radial-gradient(circle, var(--_surface) 7px, #0000 8px) var(--_off, 0%) / 20px no-repeat #858997;
}
[role="switch"]:dir(rtl) { --_off: 100%; }
[role="switch"]:checked { background-color: var(--_accent); background-position: calc(100% - var(--_off, 0%)); }
[role="switch"]:disabled { opacity: 0.4; cursor: default; }
.fields { display: grid; grid-template-columns: 1fr 1fr; gap: 10px; padding-bottom: 10px; }
.fields label { display: grid; gap: 4px; color: var(--_muted); font-size: 0.93em; }
.fields label:last-child { grid-column: span 2; }
.fields label > * { width: 100%; min-width: 0; height: 36px; padding: 0 8px; border: 1px solid var(--_line); border-radius: 8px; background: var(--_surface); color: var(--_text); font: inherit; }

@media (hover: hover) {
  .item:hover { background: var(--_hover); }
  .item:not(:hover, :focus-within) .tools:not(:has([aria-expanded="true"])) { opacity: 0; }
}

.blank { display: grid; place-content: center; justify-items: center; gap: 10px; min-height: 240px; padding: 24px; text-align: center; }
ul:empty ~ .blank { height: 100%; }
.blank p { margin: 0; color: var(--_muted); }
.picture { display: grid; padding: 14px; border-radius: 50%; background: var(--_hover); color: var(--_muted); }
.picture svg { width: 24px; height: 24px; }
.skeleton i {
  --_bar: linear-gradient(var(--_line) 0 0) no-repeat content-box;
  display: block; height: 80px; padding: 18px 34px; animation: pulse 0.8s infinite alternate;
  background: var(--_bar) 0 0 / 55% 11px, var(--_bar) 0 20px / 90% 9px, var(--_bar) 0 37px / 20% 7px;
}

.toasts {
  position: fixed; z-index: 9999; inset: auto; bottom: 16px; inset-inline-end: 16px; display: grid; gap: 8px; overflow: visible;
  width: min(360px, 100% - 32px); margin: 0; padding: 0; border: 0; background: none;
}
.toast {
  --_start: 18px; border: 1px solid var(--_line); border-radius: var(--_radius); background: var(--_surface);
  box-shadow: var(--_shadow); animation: appear 0.2s ease-out;
}
.toast.faces { --_start: 62px; min-height: 62px; }
.toast.faces .summary { min-height: 48px; }
.toast .avatar { top: 12px; }
.toast .summary { max-height: 50vh; overflow: auto; grid-auto-rows: max-content; padding-block: 13px; padding-inline-end: 0; border-radius: inherit; }
.toast .tool { grid-area: 1 / 2; margin: 8px; }

@keyframes appear { from { opacity: 0; translate: 0 6px; } }
@keyframes pulse { to { opacity: 0.45; } }
@media (max-width: 480px) {
  #panel[popover] { left: 8px; width: calc(100% - 16px); max-height: var(--_room); }
  [popover] #close { display: grid; }
  #panel { --_pad: 7px; --_tools: 106px; --_entry: 11px; }
  .tool { width: 38px; height: 34px; }
  .action { padding-block: 8px; }
}
@media (forced-colors: active) { [role="switch"] { appearance: auto; } }
@media (prefers-reduced-motion: reduce) { * { animation: none !important; transition: none !important; } }
`;
