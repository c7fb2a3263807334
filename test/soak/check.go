package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

// reading is one gauge at one time.
type reading struct {
	name  string
	value int64
	// mayKeep is how far above its start the gauge may end.
	mayKeep int64
	// noise is how far it may rise by chance under a steady load, beyond a quarter of itself.
	noise int64
}

// sample holds the same gauges in the same order throughout a run.
type sample []reading

func (s sample) value(name string) int64 {
	return s[slices.IndexFunc(s, func(r reading) bool { return r.name == name })].value
}

// history is the samples before, during and after the load.
type history struct {
	start, end sample
	during     []sample
}

// median is that of a gauge in a quarter of the run, counted from 1.
func (h history) median(gauge, quarter int) int64 {
	var values []int64
	for _, s := range h.during[(quarter-1)*len(h.during)/4 : quarter*len(h.during)/4] {
		values = append(values, s[gauge].value)
	}
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[len(values)/2]
}

// levelled compares the last quarter with the second. In the first, the retention fills.
func (h history) levelled() error {
	const fewest = 12
	if len(h.during) < fewest {
		return fmt.Errorf("there are %d samples: it takes %d to see a trend", len(h.during), fewest)
	}
	var errs []error
	for i, gauge := range h.start {
		if early, late := h.median(i, 2), h.median(i, 4); late > early+early/4+gauge.noise {
			errs = append(errs, fmt.Errorf("%s did not level off: %d in the second quarter, %d in the last", gauge.name, early, late))
		}
	}
	return errors.Join(errs...)
}

func returned(start, end sample) error {
	var errs []error
	for i, gauge := range start {
		if end[i].value > gauge.value+gauge.mayKeep {
			errs = append(errs, fmt.Errorf("%s did not return: %d at the start, %d at the end, and %d more are allowed", gauge.name, gauge.value, end[i].value, gauge.mayKeep))
		}
	}
	return errors.Join(errs...)
}

func (h history) print(out io.Writer) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "medians by quarter\tstart\tfirst\tsecond\tthird\tlast\tend")
	for i, gauge := range h.start {
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\t%d\n", gauge.name, gauge.value,
			h.median(i, 1), h.median(i, 2), h.median(i, 3), h.median(i, 4), h.end[i].value)
	}
	_ = table.Flush()
}
