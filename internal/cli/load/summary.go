package load

import (
	"cmp"
	"maps"
	"math"
	"sync"
	"time"
)

// Summary is what the bots have seen.
type Summary struct {
	Type  string `json:"type"`
	Rooms int    `json:"rooms"`
	Bots  int    `json:"bots"`
	// Seconds is the length of the play, and 0 while bots are being seated.
	Seconds float64 `json:"seconds"`
	Updates int     `json:"updates"`
	// Gaps are the times between a bot's updates, and Pauses those of them that held a resume.
	Gaps   Spread `json:"gaps"`
	Pauses Spread `json:"pauses"`
	Inputs struct {
		Sent int `json:"sent"`
		// Applied is the time until an update reflects the input, or a later one.
		Applied Spread `json:"applied"`
	} `json:"inputs"`
	Commands struct {
		Sent int `json:"sent"`
		// Skipped were not sent, because too many others were not yet durable.
		Skipped        int    `json:"skipped"`
		Rejected       int    `json:"rejected"`
		FirstRejection string `json:"firstRejection,omitempty"`
		Answered       Spread `json:"answered"`
		Durable        Spread `json:"durable"`
	} `json:"commands"`
	// Resumes counts bots' resumes by cause.
	Resumes       map[string]int `json:"resumes"`
	MostTicksLost uint64         `json:"mostTicksLost"`
	// Ended counts the sessions that ended early, by their room's reason for closing or else their own.
	Ended map[string]int `json:"ended"`
	// MissedEvents is above 0 if the bots could not keep up.
	MissedEvents int `json:"missedEvents"`
}

// Spread describes some durations. Its percentiles are up to 2% too high.
type Spread struct {
	Count int     `json:"count"`
	P50   float64 `json:"p50Ms"`
	P90   float64 `json:"p90Ms"`
	P99   float64 `json:"p99Ms"`
	Max   float64 `json:"maxMs"`
}

// tally gathers every bot's figures, in a size that does not grow with the run.
type tally struct {
	mu                                      sync.Mutex
	began, ended                            time.Time
	counts                                  Summary
	gaps, pauses, inputs, answers, durables histogram
}

func newTally(roomType string) *tally {
	return &tally{counts: Summary{Type: roomType, Resumes: map[string]int{}, Ended: map[string]int{}}}
}

func (t *tally) add(change func(*Summary)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.counts)
}

func (t *tally) begin(now time.Time) { t.add(func(*Summary) { t.began = now }) }
func (t *tally) end(now time.Time)   { t.add(func(*Summary) { t.ended = now }) }

func (t *tally) summary(now time.Time) Summary {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.counts
	s.Resumes, s.Ended = maps.Clone(s.Resumes), maps.Clone(s.Ended)
	if !t.began.IsZero() {
		s.Seconds = max(0, cmp.Or(t.ended, now).Sub(t.began).Round(time.Millisecond).Seconds())
	}
	s.Gaps, s.Pauses, s.Inputs.Applied = t.gaps.spread(), t.pauses.spread(), t.inputs.spread()
	s.Commands.Answered, s.Commands.Durable = t.answers.spread(), t.durables.spread()
	return s
}

// growth is the ratio between the bounds of neighbouring buckets.
const growth = 1.02

// histogram counts in bucket i the durations of up to growth^i microseconds. The last is past a day.
type histogram struct {
	buckets [1300]int
	count   int
	longest time.Duration
}

func (h *histogram) add(d time.Duration) {
	i := math.Ceil(math.Log(max(1, float64(d)/float64(time.Microsecond))) / math.Log(growth))
	h.buckets[min(int(i), len(h.buckets)-1)]++
	h.count++
	h.longest = max(h.longest, d)
}

func (h *histogram) spread() Spread {
	longest := float64(h.longest.Microseconds())
	percentile := func(percent int) float64 {
		i, seen := 0, h.buckets[0]
		for seen*100 < h.count*percent {
			i++
			seen += h.buckets[i]
		}
		return min(math.Ceil(math.Pow(growth, float64(i))), longest) / 1000
	}
	return Spread{Count: h.count, P50: percentile(50), P90: percentile(90), P99: percentile(99), Max: longest / 1000}
}
