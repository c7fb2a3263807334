package process

import (
	"testing"
	"time"
)

type waiting struct {
	Retention time.Duration `default:"7d"`
	Deadline  *time.Duration
}

func (*waiting) Run() error { return nil }

func TestDurationFlagsTakeWhatYAMLTakes(t *testing.T) {
	const day = 24 * time.Hour
	for text, want := range map[string]time.Duration{"365d": 365 * day, "1h30m": 90 * time.Minute, "2 days": 2 * day, "0": 0, "-1s": -time.Second} {
		var flag, variable waiting
		t.Setenv("ROOMD_DEADLINE", text)
		if (Program{}).Main(t.Context(), &flag, []string{"--retention=" + text}) != 0 || flag.Retention != want {
			t.Errorf("--retention=%s gave %v", text, flag.Retention)
		}
		if (Program{}).Main(t.Context(), &variable, nil) != 0 || *variable.Deadline != want || variable.Retention != 7*day {
			t.Errorf("ROOMD_DEADLINE=%s gave %+v", text, variable)
		}
	}
}
