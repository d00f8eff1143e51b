package cli

import (
	"time"

	"github.com/schollz/progressbar/v3"
)

// progressBar is drawn only on a terminal. A bar that cannot be drawn is no reason to stop.
type progressBar struct {
	*progressbar.ProgressBar
	visible bool
}

// newProgressBar shows a spinner for a total of -1, and nothing for a single step.
func newProgressBar(system *System, doing string, total int64, options ...progressbar.Option) progressBar {
	visible := total != 0 && total != 1 && isTerminal(system.Stderr)
	return progressBar{visible: visible, ProgressBar: progressbar.NewOptions64(total, append(options,
		progressbar.OptionSetWriter(system.Stderr),
		progressbar.OptionSetVisibility(visible),
		progressbar.OptionSetDescription(doing),
		progressbar.OptionShowCount(),
		progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionThrottle(100*time.Millisecond))...)}
}

// erase frees the line for a message. The next step draws the bar again.
func (b progressBar) erase() {
	if b.visible {
		_ = b.Clear()
	}
}
