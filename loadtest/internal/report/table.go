package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

// Table returns the figures and the verdicts as Markdown that also reads well in a terminal.
func (r *Results) Table() string {
	var figures, verdicts [][]string
	var sources []string
	for _, metric := range metrics {
		title := metric.Title
		for _, series := range r.of(metric) {
			figures = append(figures, []string{
				title, series.System, Number(series.Median()) + " " + metric.Unit,
				Number(slices.Min(series.Values)) + " to " + Number(slices.Max(series.Values)),
				strconv.Itoa(len(series.Values)), series.Setting,
			})
			title = ""
			if source := fmt.Sprintf("- `%s` on %s\n", series.Command, series.Machine); !slices.Contains(sources, source) {
				sources = append(sources, source)
			}
		}
	}
	for _, verdict := range r.Verdicts() {
		outcome := "MISSED"
		if verdict.Met {
			outcome = "met"
		}
		if verdict.Caveat != "" {
			outcome += " (" + verdict.Caveat + ")"
		}
		verdicts = append(verdicts, []string{verdict.Title, verdict.Target, Number(verdict.Measured), outcome})
	}
	return markdown([]string{"figure", "system", "median", "spread", "runs", "setting"}, figures) +
		markdown([]string{"figure", "target", "measured", "verdict"}, verdicts) + strings.Join(sources, "")
}

func markdown(header []string, rows [][]string) string {
	if len(rows) == 0 {
		return ""
	}
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 1, ' ', 0)
	for _, row := range append([][]string{header, slices.Repeat([]string{"---"}, len(header))}, rows...) {
		_, _ = fmt.Fprintf(columns, "| %s\t|\n", strings.Join(row, "\t| ")) // A strings.Builder never fails.
	}
	_ = columns.Flush()
	return text.String() + "\n"
}

// Number writes a value with about three significant digits.
func Number(value float64) string {
	decimals := 0
	if size := math.Abs(value); size > 0 && size < 100 {
		decimals = min(3, 2-int(math.Floor(math.Log10(size))))
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}
