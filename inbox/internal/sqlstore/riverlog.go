package sqlstore

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// riverLogPause spaces out a message that River repeats at each poll of an outage.
const riverLogPause = 30 * time.Second

// riverLogger passes on River's warnings and errors alone.
func riverLogger(log *slog.Logger) *slog.Logger {
	return slog.New(&sparingHandler{Handler: LoggerOrDiscard(log).With("component", "river").Handler()})
}

type sparingHandler struct {
	slog.Handler
	// turns holds a *rate.Sometimes for each message.
	turns sync.Map
}

func (h *sparingHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}

func (h *sparingHandler) Handle(ctx context.Context, record slog.Record) (err error) {
	turn, _ := h.turns.LoadOrStore(record.Message, &rate.Sometimes{Interval: riverLogPause})
	turn.(*rate.Sometimes).Do(func() { err = h.Handler.Handle(ctx, record) })
	return err
}
