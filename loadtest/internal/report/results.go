// Package report keeps measurements, and shows them against their targets.
package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"
)

// Series is one metric of one system, with a value for each run.
type Series struct {
	Metric string `json:"metric"`
	System string `json:"system"`
	// Setting gives the scenario's sizes.
	Setting string    `json:"setting"`
	Values  []float64 `json:"values"`
	// Command and Started say which invocation measured it.
	Command string    `json:"command"`
	Started time.Time `json:"started"`
	Machine string    `json:"machine"`
}

// Median returns the middle value.
func (s Series) Median() float64 {
	sorted := slices.Sorted(slices.Values(s.Values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Results are the measurements of any number of invocations.
type Results struct {
	Series []Series `json:"series"`
}

var started = time.Now().UTC().Truncate(time.Second)

// Add records one run's value.
func (r *Results) Add(metric Metric, system, setting string, value float64) {
	at := r.index(metric.ID, system)
	if at < 0 {
		at = len(r.Series)
		r.Series = append(r.Series, Series{
			Metric: metric.ID, System: system, Setting: setting,
			Command: command(os.Args[1:]), Started: started, Machine: machine(),
		})
	}
	r.Series[at].Values = append(r.Series[at].Values, value)
}

var credentials = regexp.MustCompile(`(--api-key|--jwt-secret)[= ]\S+`)

// command returns the command line without credentials, since results get shared.
func command(args []string) string {
	return credentials.ReplaceAllString("loadtest "+strings.Join(args, " "), "$1=...")
}

func machine() string {
	description := fmt.Sprintf("%s/%s, %d cores, %s", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	info, _ := os.ReadFile("/proc/cpuinfo") // Only Linux names its processor there.
	for line := range strings.Lines(string(info)) {
		if name, model, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == "model name" {
			return strings.TrimSpace(model) + ", " + description
		}
	}
	return description
}

func (r *Results) index(metric, system string) int {
	return slices.IndexFunc(r.Series, func(s Series) bool { return s.Metric == metric && s.System == system })
}

func (r *Results) of(metric Metric) []Series {
	return slices.DeleteFunc(slices.Clone(r.Series), func(s Series) bool { return s.Metric != metric.ID })
}

// Merge adds newer series. Each replaces any of the same metric and system.
func (r *Results) Merge(newer *Results) {
	for _, series := range newer.Series {
		if at := r.index(series.Metric, series.System); at >= 0 {
			r.Series[at] = series
		} else {
			r.Series = append(r.Series, series)
		}
	}
}

// Load reads what Save wrote.
func Load(path string) (*Results, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var results Results
	if err := json.Unmarshal(text, &results); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for _, series := range results.Series {
		if len(series.Values) == 0 {
			return nil, fmt.Errorf("%s: %s of %s has no values", path, series.Metric, series.System)
		}
	}
	return &results, nil
}

// Save merges the results into stem.json, and writes all that it then holds as a
// table to stem.md and as a chart to stem.svg.
func (r *Results) Save(stem string) error {
	all, err := Load(stem + ".json")
	if errors.Is(err, fs.ErrNotExist) {
		all, err = &Results{}, nil
	}
	if err != nil {
		return err
	}
	all.Merge(r)
	text, err := json.MarshalIndent(struct {
		*Results
		Targets []Verdict `json:"targets"`
	}{all, all.Verdicts()}, "", "  ")
	if err != nil {
		return err
	}
	const readable = 0o644
	return errors.Join(
		os.WriteFile(stem+".json", append(text, '\n'), readable),
		os.WriteFile(stem+".md", []byte(all.Table()), readable),
		os.WriteFile(stem+".svg", []byte(all.Chart()), readable),
	)
}
