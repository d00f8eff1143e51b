package preferences

import (
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // A container may have no zones of its own.

	"github.com/belfry-gateway/belfry/biz/document"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/errs"
)

const quietHoursExample = `{"from": "22:00", "to": "07:00"}`

// zoneName leaves out what only some machines have beside the zones, such as
// localtime and posix/Europe/Berlin, since every replica must know a user's zone.
var zoneName = regexp.MustCompile(`^[A-Z][\w+-]{0,31}(/[A-Z][\w+-]{0,31}){0,2}$`)

func readTimeZone(field string, value document.Value) (any, error) {
	name, err := value.Text(field)
	if err != nil || name == "" {
		return nil, err
	}
	if zoneName.MatchString(name) && name != "Local" {
		if _, err := time.LoadLocation(name); err == nil {
			return name, nil
		}
	}
	return nil, errs.InvalidField.Field(field, `must be the name of an IANA time zone, as in "Europe/Berlin" or "UTC", not %q`, errs.Excerpt(name))
}

func readQuietHours(parent string, value document.Value) (any, error) {
	ends := object{}
	return ends, value.Entries(parent, quietHoursExample, func(spelled string, value document.Value) error {
		end := strings.ToLower(spelled)
		if end != "from" && end != "to" {
			return unknownWithin(parent, spelled, "from, to")
		}
		return ends.set(end, parent+"."+end, value, readTimeOfDay)
	})
}

// readTimeOfDay also takes 7:00, and the 07:00:00 of a SQL time.
func readTimeOfDay(field string, value document.Value) (any, error) {
	text, err := value.Text(field)
	if err == nil && text == "" {
		return nil, nil // A form's cleared field removes the time.
	}
	for _, layout := range []string{"15:04", "15:04:05"} {
		if at, err := time.Parse(layout, text); err == nil && at.Second() == 0 {
			return at.Format("15:04"), nil
		}
	}
	return nil, errs.InvalidField.Field(field, `must be a time of day from "00:00" to "23:59", not %s`, errs.Excerpt(string(value)))
}

func checkQuietHours(hours inbox.QuietHours) error {
	const bothEnds = "is required, as in " + quietHoursExample + `; "quiet_hours": null removes both ends`
	switch {
	case hours == inbox.QuietHours{}:
	case hours.From == "":
		return errs.MissingField.Field("quiet_hours.from", bothEnds)
	case hours.To == "":
		return errs.MissingField.Field("quiet_hours.to", bothEnds)
	case hours.From == hours.To:
		return errs.InvalidField.Field("quiet_hours.to", "must differ from quiet_hours.from")
	}
	return nil
}
