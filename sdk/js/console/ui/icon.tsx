const outlines = {
  chart: "M3 3v14h14M7 13V9m4 4V5m4 8v-3",
  user: "M10 10a3.5 3.5 0 1 0 0-7 3.5 3.5 0 0 0 0 7zm-6 7c.5-3 3-4 6-4s5.5 1 6 4",
  list: "M7 5h10M7 10h10M7 15h10M3 5h.5M3 10h.5M3 15h.5",
  clock: "M10 17.5a7.5 7.5 0 1 0 0-15 7.5 7.5 0 0 0 0 15zM10 6v4l3 2",
  alert: "M10 3 2 17h16zm0 5.5v3.5m0 2.3v.2",
  send: "M18 2 2 8l6.5 3.5L12 18zM8.5 11.5 18 2",
  refresh: "M16.5 8A6.7 6.7 0 1 0 16 13.5M17 3v5h-5",
};

export type IconName = keyof typeof outlines;

export const Icon = ({ name }: { name: IconName }) => (
  <svg class="icon" viewBox="0 0 20 20" aria-hidden="true">
    <path d={outlines[name]} />
  </svg>
);
