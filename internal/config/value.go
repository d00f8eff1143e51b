package config

import (
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

var (
	daysPattern  = regexp.MustCompile(`^(\d+(?:\.\d+)?)d(\d.*)?$`)
	bytesPattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([a-z]*)$`)
	byteUnits    = map[string]Bytes{
		"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9,
		"kib": KiB, "mib": MiB, "gib": GiB, "ki": KiB, "mi": MiB, "gi": GiB,
	}
	booleans = map[string]bool{
		"true": true, "yes": true, "on": true, "1": true,
		"false": false, "no": false, "off": false, "0": false,
	}
)

// setFromText parses a value of the file or of a variable into a setting. Only
// values that cannot be secrets appear in its errors.
func setFromText(setting reflect.Value, text string) (err error) {
	text = strings.TrimSpace(text)
	switch target := setting.Addr().Interface().(type) {
	case *string:
		*target = text
	case *[]string:
		*target = splitList(text)
	case *bool:
		value, ok := booleans[strings.ToLower(text)]
		if !ok {
			return fmt.Errorf("must be true or false, not %.40q", text)
		}
		*target = value
	case *int:
		err = assign(target, strconv.Atoi, strings.ReplaceAll(text, "_", ""), "a whole number")
	case *float64:
		err = assign(target, parseFinite, text, "a number")
	case *time.Duration:
		err = assign(target, ParseDuration, text, "a duration with a unit, as in 25s, 10m or 90d")
	case *Bytes:
		err = assign(target, parseBytes, text, "a size, as in 65536, 64KiB or 8MiB")
	default:
		panic(fmt.Sprintf("config: no parser for %T", target))
	}
	return err
}

func assign[T any](target *T, parse func(string) (T, error), text, form string) error {
	value, err := parse(text)
	if err != nil {
		return fmt.Errorf("must be %s, not %.40q", form, text)
	}
	*target = value
	return nil
}

func splitList(text string) []string {
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func parseFinite(text string) (float64, error) {
	value, err := strconv.ParseFloat(text, 64)
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return 0, strconv.ErrRange
	}
	return value, err
}

// ParseDuration reads what time.ParseDuration does, after an optional number of
// days, as in 90d or 1d12h.
func ParseDuration(text string) (time.Duration, error) {
	match := daysPattern.FindStringSubmatch(text)
	if match == nil {
		return time.ParseDuration(text)
	}
	days, err := strconv.ParseFloat(match[1], 64)
	if err != nil {
		return 0, err
	}
	return time.ParseDuration(strconv.FormatFloat(days*24, 'f', -1, 64) + "h" + match[2])
}

func parseBytes(text string) (Bytes, error) {
	match := bytesPattern.FindStringSubmatch(strings.ToLower(strings.ReplaceAll(text, "_", "")))
	if match == nil {
		return 0, strconv.ErrSyntax
	}
	number, err := strconv.ParseFloat(match[1], 64)
	unit, known := byteUnits[match[2]]
	size := number * float64(unit)
	if err != nil || !known || size != math.Trunc(size) || size >= math.MaxInt {
		return 0, strconv.ErrSyntax
	}
	return Bytes(size), nil
}

func formatBytes(size Bytes) string {
	for _, unit := range []string{"GiB", "MiB", "KiB"} {
		if scale := byteUnits[strings.ToLower(unit)]; size > 0 && size%scale == 0 {
			return strconv.Itoa(int(size/scale)) + unit
		}
	}
	return strconv.Itoa(int(size))
}

func formatDuration(d time.Duration) string {
	if d > 0 && d%day == 0 {
		return strconv.Itoa(int(d/day)) + "d"
	}
	return d.String()
}
