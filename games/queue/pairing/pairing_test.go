package pairing

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"
)

const never = time.Duration(math.MaxInt64)

func sized(sizes ...int) (tickets []Ticket) {
	for _, size := range sizes {
		tickets = append(tickets, Ticket{Size: size})
	}
	return tickets
}

func TestPair(t *testing.T) {
	waited := func(d time.Duration, tickets []Ticket) []Ticket { tickets[0].Waited = d; return tickets }
	short := Rules{Teams: 2, TeamSize: 4, MinPlayers: 4, MinAfter: time.Minute}
	widening := Rules{Teams: 2, TeamSize: 1, Window: 100, Growth: 10, PriorityAfter: time.Minute}
	for name, c := range map[string]struct {
		rules   Rules
		tickets []Ticket
		want    []Match
	}{
		"the oldest go first":         {Rules{Teams: 2, TeamSize: 1}, sized(1, 1, 1, 1, 1), []Match{{{0}, {1}}, {{2}, {3}}}},
		"parties that do not pack":    {Rules{Teams: 2, TeamSize: 4}, sized(3, 3, 2), nil},
		"singles complete them":       {Rules{Teams: 2, TeamSize: 4}, sized(3, 3, 2, 1, 1), []Match{{{0, 3}, {1, 4}}}},
		"too large a party":           {Rules{Teams: 2, TeamSize: 1}, sized(2, 1, 1), []Match{{{1}, {2}}}},
		"before the minimum's wait":   {short, waited(time.Minute-1, sized(1, 1, 1, 1, 1, 1, 1)), nil},
		"after it":                    {short, waited(time.Minute, sized(1, 1, 1, 1, 1, 1, 1)), []Match{{{0, 1, 2}, {3, 4, 5}}}},
		"each for itself":             {Rules{Teams: 8, TeamSize: 1, MinPlayers: 3}, sized(1, 1, 1), []Match{{{0}, {1}, {2}}}},
		"a window that holds one way": {widening, []Ticket{{1, 1000, 20 * time.Second}, {1, 1200, 9 * time.Second}}, nil},
		"and both ways":               {widening, []Ticket{{1, 1000, 20 * time.Second}, {1, 1200, 10 * time.Second}}, []Match{{{0}, {1}}}},
		"others pass an outlier":      {widening, []Ticket{{1, 1500, 59 * time.Second}, {1, 1000, 0}, {1, 1000, 0}}, []Match{{{1}, {2}}}},
		"until it has priority":       {widening, []Ticket{{1, 1500, time.Minute}, {1, 1000, 0}, {1, 1000, 0}, {1, 1000, 0}}, []Match{{{2}, {3}}}},
		"balanced teams":              {Rules{Teams: 2, TeamSize: 2, Window: 99}, []Ticket{{1, 10, 0}, {1, 20, 0}, {1, 30, 0}, {1, 40, 0}}, []Match{{{0, 3}, {1, 2}}}},
	} {
		if got := Pair(c.rules, c.tickets, 100); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func suit(rules Rules, a, b Ticket) bool {
	return math.Abs(a.Rating-b.Rating) <= min(rules.window(a.Waited), rules.window(b.Waited))
}

func unevenness(tickets []Ticket, match Match) (squares float64) {
	for _, team := range match {
		total := 0.0
		for _, i := range team {
			total += tickets[i].Rating * float64(tickets[i].Size)
		}
		squares += total * total
	}
	return squares
}

// everyMatch visits each way to fill a form with the first of some tickets and any of the others.
func everyMatch(rules Rules, tickets []Ticket, among []int, f form, visit func(Match)) {
	match, players := make(Match, f.teams), make([]int, f.teams)
	var try func(n, placed int)
	try = func(n, placed int) {
		if placed == f.players() {
			visit(match)
			return
		}
		if n == len(among) {
			return
		}
		t := tickets[among[n]]
		if !slices.ContainsFunc(slices.Concat(match...), func(i int) bool { return !suit(rules, t, tickets[i]) }) {
			for team := range match {
				if players[team]+t.Size <= f.size && (team == 0 || players[team-1] > 0) {
					match[team], players[team] = append(match[team], among[n]), players[team]+t.Size
					try(n+1, placed+t.Size)
					match[team], players[team] = match[team][:len(match[team])-1], players[team]-t.Size
				}
			}
		}
		if n > 0 {
			try(n+1, placed)
		}
	}
	try(0, 0)
}

// check fails the test unless each match keeps to the rules.
func check(t *testing.T, rules Rules, tickets []Ticket, matches []Match) {
	t.Helper()
	used := map[int]bool{}
	for _, match := range matches {
		all, sizes := slices.Concat(match...), make([]int, len(match))
		for team := range match {
			for _, i := range match[team] {
				if used[i] || slices.ContainsFunc(all, func(j int) bool { return !suit(rules, tickets[i], tickets[j]) }) {
					t.Fatalf("ticket %d may not be in %v", i, match)
				}
				used[i], sizes[team] = true, sizes[team]+tickets[i].Size
			}
		}
		full := len(match) == rules.Teams && sizes[0] == rules.TeamSize
		short := rules.MinPlayers > 0 && len(match)*sizes[0] >= rules.MinPlayers && tickets[slices.Min(all)].Waited >= rules.MinAfter &&
			sizes[0] <= rules.TeamSize && (len(match) == rules.Teams || rules.TeamSize == 1)
		if slices.Min(sizes) != slices.Max(sizes) || !full && !short {
			t.Fatalf("%v has teams of %v under %+v", match, sizes, rules)
		}
	}
}

func randomCase(random *rand.Rand) (Rules, []Ticket) {
	rules := Rules{
		Teams: 1 + random.IntN(3), TeamSize: 1 + random.IntN(4), PriorityAfter: never,
		Window: float64(random.IntN(40)), Growth: float64(random.IntN(4)), MaxWindow: float64(random.IntN(2) * 50),
	}
	if random.IntN(2) == 0 {
		rules.MinPlayers, rules.MinAfter = 1+random.IntN(rules.Teams*rules.TeamSize), time.Duration(random.IntN(30))*time.Second
	}
	tickets, spread := make([]Ticket, 1+random.IntN(10)), 1+random.IntN(100)
	for i := range tickets {
		tickets[i] = Ticket{1 + random.IntN(1+random.IntN(rules.TeamSize)), float64(random.IntN(spread)), time.Duration(random.IntN(30)) * time.Second}
	}
	slices.SortFunc(tickets, func(a, b Ticket) int { return int((b.Waited - a.Waited) / time.Second) })
	return rules, tickets
}

func TestEachTicketInTurnGetsTheLargestMatchThatBruteForceFinds(t *testing.T) {
	made := 0
	for seed := range uint64(10_000) {
		rules, tickets := randomCase(rand.New(rand.NewPCG(seed, 1)))
		matches := Pair(rules, tickets, len(tickets))
		check(t, rules, tickets, matches)
		made += len(matches)
		free := make([]int, len(tickets))
		for i := range free {
			free[i] = i
		}
		for len(free) > 0 {
			var largest form
			for n, f := range rules.forms() {
				if largest.teams == 0 && (n == 0 || tickets[free[0]].Waited >= rules.MinAfter) {
					everyMatch(rules, tickets, free, f, func(Match) { largest = f })
				}
			}
			got, players := free[:1:1], 0
			if len(matches) > 0 && matches[0][0][0] == free[0] {
				got = slices.Concat(matches[0]...)
				for _, i := range got {
					players += tickets[i].Size
				}
				everyMatch(rules, tickets, got, largest, func(other Match) {
					if unevenness(tickets, other) < unevenness(tickets, matches[0]) {
						t.Fatalf("seed %d: %v is more even than %v", seed, other, matches[0])
					}
				})
				matches = matches[1:]
			}
			if players != largest.players() {
				t.Fatalf("seed %d: ticket %d has a match of %d, and could have %v\n%+v\n%v", seed, free[0], players, largest, rules, tickets)
			}
			free = slices.DeleteFunc(slices.Clone(free), func(i int) bool { return slices.Contains(got, i) })
		}
	}
	if made < 5000 {
		t.Errorf("only %d matches were made", made)
	}
}

func TestNoMatchComesBeforeNextSaysToLookAgain(t *testing.T) {
	for seed := range uint64(5000) {
		rules, tickets := randomCase(rand.New(rand.NewPCG(seed, 2)))
		if len(Pair(rules, tickets, 1)) > 0 {
			continue
		}
		next, ok := Next(rules, tickets)
		if !ok {
			next = time.Hour
		}
		for i := range tickets {
			tickets[i].Waited += next - WindowStep
		}
		if got := Pair(rules, tickets, 1); len(got) > 0 {
			t.Fatalf("seed %d: %v is made before %v", seed, got, next)
		}
	}
	if _, ok := Next(Rules{Teams: 2, TeamSize: 1, Growth: 10, MaxWindow: 50}, []Ticket{{1, 0, 9 * time.Second}, {1, 99, 5 * time.Second}}); ok {
		t.Error("windows at their widest still ask for a timer")
	}
}

func TestAnOutlierIsNotStarvedByAStreamOfOthers(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 3))
		rules := Rules{Teams: 2, TeamSize: 1 + random.IntN(4), Window: 100, Growth: 25, PriorityAfter: 30 * time.Second}
		tickets := []Ticket{{Size: 1 + random.IntN(rules.TeamSize), Rating: 2000}}
		for tickets[0].Rating == 2000 {
			// Its window holds the others after 36 s, and theirs hold it as long after that.
			if tickets[0].Waited > 90*time.Second {
				t.Fatalf("seed %d: it still waits, among %d", seed, len(tickets))
			}
			for i := range tickets {
				tickets[i].Waited += time.Second
			}
			for range 1 + random.IntN(6) {
				tickets = append(tickets, Ticket{Size: 1, Rating: float64(1000 + random.IntN(50))})
			}
			matches := Pair(rules, tickets, len(tickets))
			check(t, rules, tickets, matches)
			for _, i := range slices.Concat(slices.Concat(matches...)...) {
				tickets[i].Size = 0
			}
			tickets = append(slices.DeleteFunc(tickets, func(t Ticket) bool { return t.Size == 0 }), Ticket{Size: 1, Rating: 1000})
		}
	}
}

func TestBackfillTakesTheOldestThatFitToTheEmptiestTeam(t *testing.T) {
	tickets := []Ticket{{3, 1000, 0}, {1, 1300, 0}, {1, 1000, 0}, {1, 1090, 0}, {1, 910, 0}, {1, 1000, 0}, {1, 1000, 0}, {1, 1000, 0}}
	openings := []Opening{{[]int{1, 2}, 1000, 1000}, {[]int{1, 0}, 0, 0}}
	got := Backfill(Rules{Window: 100}, tickets, openings, func(ticket, _ int) bool { return ticket != 2 })
	if want := []Match{{{5}, {3, 6}}, nil}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

var crowds = []struct {
	name   string
	rules  Rules
	ticket func(random *rand.Rand, i, n int) (size int, rating float64)
	paired float64 // the least share of the tickets
}{
	{"equal", Rules{Teams: 2, TeamSize: 1}, func(*rand.Rand, int, int) (int, float64) { return 1, 0 }, 1},
	{"apart", Rules{Teams: 2, TeamSize: 1, Window: 1, Growth: 1}, func(_ *rand.Rand, i, _ int) (int, float64) { return 1, float64(i) * 1000 }, 0},
	{"unpackable", Rules{Teams: 2, TeamSize: 5}, func(r *rand.Rand, _, _ int) (int, float64) { return 3 + r.IntN(2), 0 }, 0},
	{"unpackable_nearby", Rules{Teams: 2, TeamSize: 5, Window: 9}, func(_ *rand.Rand, i, _ int) (int, float64) { return 2 + i%2, float64(i % 2 * 99) }, 0},
	{"5v5", Rules{Teams: 2, TeamSize: 5, Window: 50, Growth: 5, PriorityAfter: 30 * time.Second}, func(r *rand.Rand, _, _ int) (int, float64) {
		return 1 + r.IntN(1+r.IntN(5)), math.Round(r.NormFloat64() * 300)
	}, 0.9},
	{"squads", Rules{Teams: 25, TeamSize: 4, Window: 500}, func(r *rand.Rand, _, _ int) (int, float64) { return 1 + r.IntN(4), float64(r.IntN(1000)) }, 0.7},
	{"just_too_sparse", Rules{Teams: 100, TeamSize: 1, Window: 30, Growth: 1, MaxWindow: 80}, func(r *rand.Rand, _, n int) (int, float64) { return 1, float64(r.IntN(n)) }, 0},
}

func crowd(n int, ticket func(*rand.Rand, int, int) (int, float64)) []Ticket {
	random, tickets := rand.New(rand.NewPCG(1, 4)), make([]Ticket, n)
	for i := range tickets {
		tickets[i].Size, tickets[i].Rating = ticket(random, i, n)
		tickets[i].Waited = time.Duration(60*(n-i)/n) * time.Second
	}
	return tickets
}

func TestCrowdsArePairedByTheRules(t *testing.T) {
	for _, c := range crowds {
		tickets := crowd(2000, c.ticket)
		matches := Pair(c.rules, tickets, len(tickets))
		check(t, c.rules, tickets, matches)
		if paired := len(slices.Concat(slices.Concat(matches...)...)); float64(paired) < c.paired*float64(len(tickets)) {
			t.Errorf("%s: only %d are paired", c.name, paired)
		}
	}
}

func TestLargeTeamsAreBalanced(t *testing.T) {
	tickets := crowd(40, func(_ *rand.Rand, i, _ int) (int, float64) { return 1, float64(i * i) })
	var totals [2]float64
	for team, members := range Pair(Rules{Teams: 2, TeamSize: 20, Window: 2000}, tickets, 1)[0] {
		for _, i := range members {
			totals[team] += tickets[i].Rating
		}
	}
	if math.Abs(totals[0]-totals[1]) > totals[0]/100 {
		t.Errorf("the teams' ratings add up to %v", totals)
	}
}

func BenchmarkPair(b *testing.B) {
	for _, c := range crowds {
		for _, n := range []int{1000, 10_000} {
			b.Run(fmt.Sprintf("%s/%d", c.name, n), func(b *testing.B) {
				tickets := crowd(n, c.ticket)
				for b.Loop() {
					Pair(c.rules, tickets, n)
				}
			})
		}
	}
}
