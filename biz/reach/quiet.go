package reach

import (
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/zone"
)

const day = 24 * time.Hour

func timeOfDay(at time.Time) time.Duration {
	hour, minute, second := at.Clock()
	return time.Duration(hour)*time.Hour + time.Duration(minute)*time.Minute + time.Duration(second)*time.Second + time.Duration(at.Nanosecond())
}

// quietUntil returns the first moment from now at which the user's clock shows a time
// outside the quiet hours, or the zero time if it does so now.
func quietUntil(preferences *inbox.Preferences, now time.Time) time.Time {
	from, fromErr := time.Parse("15:04", preferences.QuietHours.From)
	to, toErr := time.Parse("15:04", preferences.QuietHours.To)
	if fromErr != nil || toErr != nil {
		return time.Time{}
	}
	sinceStart := func(at time.Time) time.Duration { return (timeOfDay(at) - timeOfDay(from) + day) % day }
	at := now.In(zone.Named(preferences.TimeZone))
	if sinceStart(at) >= sinceStart(to) {
		return time.Time{}
	}
	// A change of the clock on the way may skip the end, or put it off.
	for sinceStart(at) < sinceStart(to) {
		end := at.Add(sinceStart(to) - sinceStart(at))
		if _, change := at.ZoneBounds(); change.After(at) && change.Before(end) {
			end = change
		}
		at = end
	}
	return at.UTC()
}
