package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"text/tabwriter"
)

// report is what a benchmark found.
type report struct {
	Benchmark string   `json:"benchmark"`
	Workload  string   `json:"workload"`
	Machine   string   `json:"machine"`
	Figures   []figure `json:"figures"`
	CPURatio  float64  `json:"cpuRatio,omitempty"`

	TypeScriptCPURatio float64 `json:"typescriptCpuRatio,omitempty"`

	// counts are rows of tab-separated text that follow the figures.
	counts string
	// shape, if set, is printed in place of the report's own JSON.
	shape any
}

// figure is one measured number.
type figure struct {
	Name  string  `json:"name"`
	Value float64 `json:"value"`
	Unit  string  `json:"unit"`
	// AtMost or AtLeast is the target, if there is one.
	AtMost  float64 `json:"atMost,omitempty"`
	AtLeast float64 `json:"atLeast,omitempty"`
	// None makes the target zero.
	None bool `json:"none,omitempty"`
}

func newReport(benchmark string) *report {
	machine := fmt.Sprintf("%s/%s, %d cores, %s", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	return &report{Benchmark: benchmark, Machine: machine}
}

func (r *report) add(figures ...figure) {
	for _, f := range figures {
		steps := 10.0
		if f.Value < 10 {
			steps = 1000
		}
		f.Value = math.Round(f.Value*steps) / steps
		r.Figures = append(r.Figures, f)
	}
}

func (f figure) target() (text string, missed bool) {
	switch {
	case f.AtLeast > 0:
		return fmt.Sprintf("at least %g", f.AtLeast), f.Value < f.AtLeast
	case f.AtMost > 0 || f.None:
		return fmt.Sprintf("at most %g", f.AtMost), f.Value > f.AtMost
	}
	return "-", false
}

func (r *report) missed() (err error) {
	for _, f := range r.Figures {
		if target, missed := f.target(); missed {
			err = errors.Join(err, fmt.Errorf("%s is %g %s: the target is %s", f.Name, f.Value, f.Unit, target))
		}
	}
	return err
}

func (r *report) print(w io.Writer, asJSON bool) error {
	if asJSON && r.shape != nil {
		return json.NewEncoder(w).Encode(r.shape)
	}
	if asJSON {
		return json.NewEncoder(w).Encode(r)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	text := fmt.Sprintf("%s: %s\n%s\n\nFIGURE\tVALUE\tTARGET\n", r.Benchmark, r.Workload, r.Machine)
	for _, f := range r.Figures {
		target, missed := f.target()
		if missed {
			target += ": MISSED"
		}
		text += fmt.Sprintf("%s\t%g %s\t%s\n", f.Name, f.Value, f.Unit, target)
	}
	if _, err := io.WriteString(table, text+r.counts); err != nil {
		return err
	}
	return table.Flush()
}
