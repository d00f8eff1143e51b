package translate

import (
	"errors"
	"log/slog"

	"github.com/belfry-gateway/belfry/internal/config"
)

// Maps has a translator for each source with a map, which its reader and the
// replays of its dead letters share. A nil one has none.
type Maps struct{ bySource map[string]*Translator }

// NewMaps includes disabled sources, whose dead letters can still be replayed.
func NewMaps(sources []config.Source, limits *config.Limits, log *slog.Logger) *Maps {
	m := &Maps{bySource: map[string]*Translator{}}
	for _, settings := range sources {
		if settings.Map != "" {
			m.bySource[settings.Name] = New(settings, limits, log)
		}
	}
	return m
}

// Of returns nil if the app has no such source, or that has no map.
func (m *Maps) Of(app, source string) *Translator {
	if m == nil || m.bySource[source] == nil || m.bySource[source].settings.App != app {
		return nil
	}
	return m.bySource[source]
}

// Close ends the maps' processes.
func (m *Maps) Close() (err error) {
	for _, translator := range m.bySource {
		err = errors.Join(err, translator.Close())
	}
	return err
}
