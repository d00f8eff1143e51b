package report

import (
	"fmt"
	"html"
	"slices"
	"strings"

	"github.com/belfry-gateway/belfry/loadtest/internal/system"
)

// The chart's measures, in pixels.
const (
	chartWidth  = 720
	margin      = 20
	barStart    = 170
	barLength   = 430
	barHeight   = 16
	rowHeight   = 22
	titleHeight = 44
)

// Chart returns an SVG with a panel for each charted metric: a bar for each
// system's median, and a line across its spread.
func (r *Results) Chart() string {
	var body strings.Builder
	top := margin
	for _, metric := range metrics {
		if all := r.of(metric); metric.Charted && len(all) > 0 {
			drawPanel(&body, top, metric, all)
			top += titleHeight + len(all)*rowHeight + margin
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" role="img" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" `+
		`font-family="system-ui, sans-serif" font-size="13" fill="#1f2328">`+"\n<title>Medians and spread, by system</title>\n"+
		`<rect width="100%%" height="100%%" fill="#fff"/>`+"\n%[3]s</svg>\n", chartWidth, top, body.String())
}

func drawPanel(svg *strings.Builder, top int, metric Metric, all []Series) {
	better := "lower is better"
	if metric.Higher {
		better = "higher is better"
	}
	drawText(svg, margin, top+14, `font-size="15" font-weight="600"`, metric.Title)
	drawText(svg, margin, top+32, `font-size="12" fill="#59636e"`, all[0].Setting+"; "+better)

	longest := 1e-9
	for _, series := range all {
		longest = max(longest, slices.Max(series.Values))
	}
	x := func(value float64) int { return barStart + int(max(value, 0)/longest*barLength) }
	for i, series := range all {
		y, colour := top+titleHeight+i*rowHeight, "#afb8c1"
		if series.System == system.Belfry || series.System == system.Own {
			colour = "#d97706"
		}
		low, high := x(slices.Min(series.Values)), x(slices.Max(series.Values))
		drawText(svg, barStart-8, y+13, `text-anchor="end"`, series.System)
		fmt.Fprintf(svg, `<rect x="%d" y="%d" width="%d" height="%d" rx="2" fill="%s"/>`+"\n", barStart, y, x(series.Median())-barStart, barHeight, colour)
		fmt.Fprintf(svg, `<path d="M%d %dv8m0 -4H%dm0 -4v8" stroke="#1f2328" fill="none"/>`+"\n", low, y+4, high)
		drawText(svg, high+8, y+13, "", Number(series.Median())+" "+metric.Unit)
	}
}

func drawText(svg *strings.Builder, x, y int, attributes, text string) {
	fmt.Fprintf(svg, `<text x="%d" y="%d" %s>%s</text>`+"\n", x, y, attributes, html.EscapeString(text))
}
