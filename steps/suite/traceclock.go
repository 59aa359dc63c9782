package suite

import (
	"bytes"
	"encoding/json"
	"math"
	"strings"
	"time"

	"github.com/study-tool/study/internal/base/table"
)

// longestTrace is how far a row's time may lie from the first.
const longestTrace = 10 * 365 * 24 * time.Hour

var timeUnits = map[string]time.Duration{"s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond}

// timeNames are the folded names of a trace's times, with or without a unit at their end.
var timeNames = func() (names []string) {
	for _, name := range []string{"time", "timestamp", "arrivaltime", "arrivedat", "start"} {
		names = append(names, name, name+"s", name+"ms", name+"us", name+"ns")
	}
	return names
}()

// dateLayouts leave no doubt which number is the month. Any fraction of a second is read too.
var dateLayouts = func() (layouts []string) {
	for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", " Z0700"} {
		for _, day := range []string{"2006-01-02 ", "2006-01-02T", "2006/01/02 ", "2 Jan 2006 ", "02/Jan/2006:"} {
			layouts = append(layouts, day+"15:04:05"+zone)
		}
	}
	return layouts
}()

// traceClock reads the times of a trace: all numbers, or all dates. They count from its first.
type traceClock struct {
	started bool
	// unit is zero for dates.
	unit        time.Duration
	firstNumber float64
	firstDate   time.Time
}

func (c *traceClock) read(f *fields, t *Trace) (time.Duration, error) {
	name, value := f.takeNamed(timeNames)
	switch {
	case t.Untimed && t.From == 0 && t.To == 0:
		return 0, nil
	case value == nil && c.started:
		return 0, f.Errorf("the row has no time").WithHint("fill it in, or remove the row")
	case value == nil:
		return 0, f.Errorf("the row has no time").WithHint("%s; to send only the lengths, say ignore_times: true", traceHint)
	}

	var since float64
	date, isDate := dateOf(value)
	number, err := f.Number(value)
	switch {
	case !isDate && err != nil && bytes.ContainsRune(value, ':'):
		return 0, f.Errorf("%s is no date that can be read in one way only", name).WithHint("write the year first, as in 2023-11-16 18:15:46.68")
	case !isDate && err != nil:
		return 0, f.Errorf("%s %w", name, err).WithHint("a time is a number, or a date such as 2023-11-16 18:15:46.68")
	case c.started && isDate != (c.unit == 0):
		return 0, f.Errorf("%s is a date in some rows and a number in others; expected one kind", name)
	case isDate && !c.started:
		c.firstDate = date
	case isDate:
		since = float64(date.Sub(c.firstDate))
	default:
		if since, err = c.sinceFirst(f, t, name, number); err != nil {
			return 0, err
		}
	}
	c.started = true

	if math.Abs(since) > float64(longestTrace) {
		return 0, f.Errorf("%s is over ten years from the first row's", name).WithHint("mend the row, or set time_unit")
	}
	return time.Duration(math.Round(since)), nil
}

// sinceFirst returns the nanoseconds from the first row to a time that is a number.
func (c *traceClock) sinceFirst(f *fields, t *Trace, name string, number float64) (float64, error) {
	if !c.started {
		c.unit = unitOf(f, t, name)
	}
	// Mooncake's milliseconds are whole. Other traces have its columns, and count in seconds.
	if c.unit == 0 || t.TimeUnit == "" && name == "timestamp" && c.unit == time.Millisecond && number != math.Trunc(number) {
		return 0, f.Errorf("%s is a number, and nothing says of what unit", name).
			WithHint("name the column time_s, time_ms, time_us or time_ns; or set time_unit in s.trace")
	}

	// A record that was sent late had fallen due so much earlier.
	if late := f.take("latems"); late != nil && name == "start_ms" && !f.Absent(late) {
		ms, err := f.Number(late)
		if err != nil {
			return 0, f.Errorf("late_ms %w", err)
		}
		number -= ms
	}

	if !c.started {
		c.firstNumber = number
	}
	return float64((number - c.firstNumber) * float64(c.unit)), nil
}

// unitOf returns the unit that the study, the column's name or a published format gives, or zero.
func unitOf(f *fields, t *Trace, name string) time.Duration {
	suffix := name[strings.LastIndex(name, "_")+1:]
	switch {
	case t.TimeUnit != "":
		return timeUnits[t.TimeUnit]
	case timeUnits[suffix] != 0:
		return timeUnits[suffix]
	case name != "timestamp":
	case f.has("outputlength") && f.has("hashids") && (t.BlockTokens == 0 || t.BlockTokens == mooncakeBlock):
		return time.Millisecond
	case f.has("responsetokens"): // BurstGPT
		return time.Second
	}
	return 0
}

// dateOf takes a date with no zone to be in UTC, since only the time between rows matters.
func dateOf(value json.RawMessage) (time.Time, bool) {
	s, _ := table.Plain(value)
	if !strings.Contains(s, ":") {
		return time.Time{}, false
	}

	s = strings.TrimSuffix(strings.TrimSpace(s), " UTC")
	for _, layout := range dateLayouts {
		if date, err := time.Parse(layout, s); err == nil {
			return date, true
		}
	}
	return time.Time{}, false
}
