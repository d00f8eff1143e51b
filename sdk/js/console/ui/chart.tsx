import "uplot/dist/uPlot.min.css";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { minuteOf, number, plural } from "../format.js";
import { Card } from "./page.js";

interface ChartProps {
  title: string;
  /** What is counted, in the singular. */
  noun: string;
  shape: "bars" | "area";
  points: { at: string; value: number }[];
}

const height = 190;
const wholeSteps = Array.from({ length: 10 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();
const compact = new Intl.NumberFormat("en", { notation: "compact" });

function options(host: HTMLElement, shape: ChartProps["shape"], onPoint: (index?: number) => void): uPlot.Options {
  // A canvas cannot resolve the theme's tokens, so the style sheet lends them as properties of the host.
  const style = getComputedStyle(host);
  const axis = { stroke: () => style.color, font: `11px ${style.fontFamily}`, ticks: { show: false } };
  const accent = () => style.caretColor;
  // Half a minute, or the first and the last bar would be cut in two.
  const margin = shape === "bars" ? 30_000 : 0;
  return {
    width: host.clientWidth,
    height,
    ms: 1,
    padding: [8, 14, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, points: { show: false } },
    hooks: { setCursor: [({ cursor }) => onPoint(cursor.idx ?? undefined)] },
    scales: {
      x: { range: (_plot, first, last) => [first - margin, last + margin] },
      y: { range: (_plot, _least, most) => [0, Math.max(4, most * 1.1)] },
    },
    axes: [
      { ...axis, size: 28, space: 70, grid: { show: false }, values: (_plot, times) => times.map(minuteOf) },
      {
        ...axis,
        size: 40,
        incrs: wholeSteps,
        grid: { stroke: () => style.borderColor, width: 1 },
        values: (_plot, counts) => counts.map(compact.format),
      },
    ],
    series: [
      {},
      shape === "bars"
        ? { fill: accent, width: 0, points: { show: false }, paths: uPlot.paths.bars?.({ size: [0.7] }) }
        : { stroke: accent, fill: () => style.outlineColor, width: 2, points: { show: false } },
    ],
  };
}

export function Chart({ title, noun, shape, points }: ChartProps) {
  const host = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const [pointed, setPointed] = useState<number>();
  const times = points.map(({ at }) => Date.parse(at));
  const values = points.map(({ value }) => value);

  useLayoutEffect(() => {
    const element = host.current as HTMLElement;
    const drawn = new uPlot(options(element, shape, setPointed), [times, values], element);
    plot.current = drawn;
    const size = new ResizeObserver(() => drawn.setSize({ width: element.clientWidth, height }));
    size.observe(element);
    const theme = matchMedia("(prefers-color-scheme: dark)");
    theme.onchange = () => drawn.redraw();
    return () => {
      theme.onchange = null;
      size.disconnect();
      drawn.destroy();
    };
  }, [shape]);
  useLayoutEffect(() => plot.current?.setData([times, values]), [String([times, values])]);

  const peak = Math.max(0, ...values);
  const point = pointed === undefined ? undefined : points[pointed];
  const reading = point ? `${plural(point.value, noun)} at ${minuteOf(Date.parse(point.at))}` : `Peak ${number(peak)}`;
  const summary = `${title} in the last hour: at most ${number(peak)}, and ${number(values.at(-1) ?? 0)} in this minute.`;
  return (
    <Card title={title} aside={<span class="muted">{reading}</span>}>
      <div ref={host} class="chart" role="img" aria-label={summary} />
    </Card>
  );
}
