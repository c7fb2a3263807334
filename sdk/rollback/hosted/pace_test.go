package hosted

import "testing"

func TestTheLeadStaysBoundedWhateverTheClocksAndTheStart(t *testing.T) {
	for _, lag := range []int{1, 6, 18} {
		for _, drift := range []float64{-0.05, -0.01, 0, 0.001, 0.01, 0.05} {
			for _, start := range []float64{-30, 2, 30} {
				var p pace
				leads, corrections := []float64{start}, 0
				for tick := range 5000 {
					frames := p.frames(int(leads[max(0, tick-lag)]), lag+settleTicks)
					lead := leads[tick] + float64(frames-1) + drift
					leads = append(leads, lead)
					if tick < 200 {
						continue
					}
					if lead < -1 || lead > 6 {
						t.Fatalf("lag %d, drift %v, start %v: the lead is %.1f at tick %d", lag, drift, start, lead, tick)
					}
					if frames != 1 {
						corrections++
					}
				}
				if drift == 0 && corrections > 0 {
					t.Errorf("lag %d, start %v: %d corrections with no drift", lag, start, corrections)
				}
			}
		}
	}
}
