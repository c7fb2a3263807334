package words

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const numberPattern = `(\d+(?:\.\d+)?|\.\d+)`

var (
	bareNumber   = regexp.MustCompile(`^` + numberPattern + `$`)
	durationPart = regexp.MustCompile(`^` + numberPattern + `\s*(\pL+)\s*`)
)

var units = func() map[string]time.Duration {
	byName := map[string]time.Duration{}
	for unit, names := range map[time.Duration]string{
		time.Nanosecond:  "ns",
		time.Microsecond: "us µs μs",
		time.Millisecond: "ms msec millisecond milliseconds",
		time.Second:      "s sec secs second seconds",
		time.Minute:      "m min mins minute minutes",
		time.Hour:        "h hr hrs hour hours",
		24 * time.Hour:   "d day days",
	} {
		for name := range strings.FieldsSeq(names) {
			byName[name] = unit
		}
	}
	return byName
}()

// ParseDuration reads a duration as people write it: 1.5s, 1m30s, 7d or "2 hours".
func ParseDuration(text string) (time.Duration, error) {
	if bareNumber.MatchString(text) {
		if strings.Trim(text, "0.") == "" {
			return 0, nil
		}
		return 0, fmt.Errorf("%s has no unit: write %[1]sms, %[1]ss or %[1]sm", text[:min(len(text), 20)])
	}
	var total time.Duration
	for rest := strings.ToLower(text); ; {
		part := durationPart.FindStringSubmatch(rest)
		if part == nil || units[part[2]] == 0 {
			return 0, fmt.Errorf("%.64q is not a duration: write one such as 500ms, 1.5s, 1m30s, 2h or 7d", text)
		}
		n, err := strconv.ParseFloat(part[1], 64)
		nanoseconds := math.Round(n * float64(units[part[2]]))
		if err != nil || float64(total)+nanoseconds > math.MaxInt64/2 {
			return 0, fmt.Errorf("%.64s is far too long", text)
		}
		total += time.Duration(nanoseconds)
		if rest = rest[len(part[0]):]; rest == "" {
			return total, nil
		}
	}
}
