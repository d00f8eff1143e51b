export const styles: string = `
:host { display: inline-block; vertical-align: middle; }
:host([inline]) { display: block; }
:host([hidden]), [hidden] { display: none !important; }
* { box-sizing: border-box; }

#panel, .toasts, .badge {
  --accent: var(--belfry-accent, light-dark(#4f46e5, #a5a8ff));
  --surface: var(--belfry-background, light-dark(#fff, #1c1d24));
  --text: var(--belfry-text, light-dark(#181a22, #ededf3));
  --muted: var(--belfry-muted, light-dark(#626777, #a2a6b6));
  --line: var(--belfry-border, light-dark(#e6e7ec, #32343f));
  --radius: var(--belfry-radius, 14px);
  --tint: color-mix(in srgb, var(--accent) 6%, var(--surface));
  --hover: color-mix(in srgb, var(--text) 6%, var(--surface));
  --shadow: var(--belfry-shadow, 0 16px 40px -8px #0003, 0 2px 6px #0001);
  color-scheme: light dark;
  color: var(--text);
  font: 400 var(--belfry-font-size, 14px) / 1.43 var(--belfry-font, Inter, system-ui, sans-serif);
  letter-spacing: normal;
  text-align: start;
  text-transform: none;
  white-space: normal;
}
:host([theme="light"]) :is(#panel, .toasts) { color-scheme: light; }
:host([theme="dark"]) :is(#panel, .toasts) { color-scheme: dark; }

svg { width: 18px; height: 18px; fill: none; stroke: currentColor; stroke-width: 1.7; stroke-linecap: round; stroke-linejoin: round; }
button { padding: 0; border: 0; background: none; color: inherit; font: inherit; cursor: pointer; }
:focus-visible { outline: 2px solid var(--accent, currentColor); outline-offset: -2px; }
.spoken { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); white-space: nowrap; }
.link { flex: none; padding: 5px 8px; border-radius: 8px; color: var(--accent); font-size: 0.93em; font-weight: 500; }
.link[aria-disabled="true"] { color: var(--muted); opacity: 0.6; cursor: default; }
.tool { display: grid; flex: none; place-items: center; width: 30px; height: 30px; border-radius: 8px; color: var(--muted); }
.tool:hover, .bell:hover, .link:not([aria-disabled="true"]):hover { background: #8882; }

.bell { position: relative; display: grid; place-items: center; width: 40px; height: 40px; border-radius: 10px; }
.bell svg { width: 24px; height: 24px; }
.badge {
  position: absolute; top: 1px; inset-inline-end: 2px; min-width: 18px; padding: 0 5px; border-radius: 9px;
  background: var(--belfry-badge, #dc2643); color: var(--belfry-badge-text, #fff);
  font-size: 11px; font-weight: 600; line-height: 18px; text-align: center; white-space: nowrap;
}

#panel {
  display: flex; flex-direction: column; overflow: hidden; height: 100%; margin: 0; padding: 0; outline: 0;
  border: 1px solid var(--line); border-radius: var(--radius); background: var(--surface);
}
#panel[popover] {
  position: fixed; z-index: 9999; inset: var(--top) auto var(--bottom) var(--left);
  width: min(var(--belfry-width, 400px), 100vw - 16px); height: auto; max-height: min(var(--belfry-height, 560px), var(--room));
  box-shadow: var(--shadow); animation: appear 0.14s ease-out;
}
#panel:not([popover]) { max-height: var(--belfry-height, 560px); }
header { display: flex; align-items: center; gap: 4px; padding: 12px 10px 2px; }
h2 { flex: 1; margin: 0 8px; font-size: 1.14em; font-weight: 600; letter-spacing: -0.01em; }
#close { display: none; }

[role="tablist"] { display: flex; padding: 0 8px; border-bottom: 1px solid var(--line); }
[role="tab"] { position: relative; padding: 9px 10px 11px; border-radius: 8px; color: var(--muted); font-weight: 500; }
[role="tab"]:hover, [aria-selected="true"][role] { color: var(--text); }
[aria-selected="true"]::before { content: ""; position: absolute; inset: auto 10px -1px; border-top: 2px solid var(--accent); }
[data-count]::after {
  content: attr(data-count); margin-inline-start: 6px; padding: 1px 6px; border-radius: 9px;
  background: color-mix(in srgb, var(--accent) 14%, transparent); color: var(--accent); font-size: 0.82em; font-weight: 600;
}
.notice {
  display: flex; align-items: center; justify-content: space-between; padding: 8px 18px; font-size: 0.93em;
  background: light-dark(#fff6dd, #3a2f14); color: light-dark(#6e4a00, #f4d58a);
}
.notice .link { margin: -5px -8px; color: inherit; text-decoration: underline; }

#view { position: relative; flex: auto; overflow: hidden auto; overscroll-behavior: contain; scrollbar-width: thin; }
ul { margin: 0; padding: 0; list-style: none; }
.item { position: relative; }
.item + .item { border-top: 1px solid var(--line); }
.unread { background: var(--tint); }
.unread::before {
  content: ""; position: absolute; top: 19px; inset-inline-start: 16px;
  border: 4px solid var(--accent); border-radius: 50%; pointer-events: none;
}
.summary { display: grid; gap: 2px; padding: 13px 18px 11px; color: inherit; text-decoration: none; cursor: pointer; }
.item .summary { padding-inline-start: 34px; }
.title, .body { display: -webkit-box; overflow: hidden; overflow-wrap: anywhere; -webkit-box-orient: vertical; -webkit-line-clamp: 2; }
.title { font-weight: 500; }
.unread .title, .toast .title { font-weight: 600; }
.body { color: var(--muted); white-space: pre-line; -webkit-line-clamp: 3; }
.summary:not([href]):focus > * { -webkit-line-clamp: none; }
.title:empty, .body:empty { display: none; }
.title:empty + .body { color: inherit; }
time { margin-top: 3px; color: var(--muted); font-size: 0.86em; }
.tools { position: absolute; bottom: 3px; inset-inline-end: 10px; display: flex; }
@media (hover: hover) {
  .item:hover { background: var(--hover); }
  .item:not(:hover, :focus-within) .tools { opacity: 0; }
}

.blank { display: grid; place-content: center; justify-items: center; gap: 10px; min-height: 240px; padding: 24px; text-align: center; }
ul:empty ~ .blank { height: 100%; }
.blank p { margin: 0; color: var(--muted); }
.picture { display: grid; padding: 14px; border-radius: 50%; background: var(--hover); color: var(--muted); }
.picture svg { width: 24px; height: 24px; }
.skeleton i {
  --bar: linear-gradient(var(--line) 0 0) no-repeat content-box;
  display: block; height: 80px; padding: 18px 34px; animation: pulse 0.8s infinite alternate;
  background: var(--bar) 0 0 / 55% 11px, var(--bar) 0 20px / 90% 9px, var(--bar) 0 37px / 20% 7px;
}

.toasts {
  position: fixed; z-index: 9999; inset: auto; bottom: 16px; inset-inline-end: 16px; display: grid; gap: 8px; overflow: visible;
  width: min(360px, 100vw - 32px); margin: 0; padding: 0; border: 0; background: none;
}
.toast {
  display: flex; border: 1px solid var(--line); border-radius: var(--radius); background: var(--surface);
  box-shadow: var(--shadow); animation: appear 0.2s ease-out;
}
.toast .summary { flex: 1; padding-block: 13px; padding-inline-end: 0; border-radius: inherit; }
.toast .tool { margin: 8px; }

@keyframes appear { from { opacity: 0; translate: 0 6px; } }
@keyframes pulse { to { opacity: 0.45; } }
@media (max-width: 480px) {
  #panel[popover] { left: 8px; width: calc(100vw - 16px); max-height: var(--room); }
  [popover] #close { display: grid; }
  .tool { width: 40px; height: 34px; }
}
@media (prefers-reduced-motion: reduce) { * { animation: none !important; } }
`;
