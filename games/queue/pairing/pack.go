package pairing

import "encoding/binary"

// counts is how many tickets there are of each size.
type counts []int

func (c counts) players() (n int) {
	for size, tickets := range c {
		n += size * tickets
	}
	return n
}

// packSteps bounds one search for a way to fill the teams.
const packSteps = 2000

// packer fills teams exactly with parties, knowing only their sizes.
type packer struct {
	known map[string]bool
	key   []byte

	// Of the search under way.
	form          form
	needed, spare counts
	slack         int   // places that the needed tickets leave
	placed        []int // sizes, team after team
	hopeless      map[string]bool
	steps         int
}

func newPacker() *packer { return &packer{known: map[string]bool{}, hopeless: map[string]bool{}} }

// fits reports whether all of the needed tickets, and any of the spare ones, fill a match.
func (p *packer) fits(f form, needed, spare counts) bool {
	least := needed.players()
	if least > f.players() || least+spare.players() < f.players() {
		return false
	}
	if least == needed[1] && least+spare[1] >= f.players() {
		return true
	}
	p.describe(f, needed, spare)
	fits, known := p.known[string(p.key)]
	if !known {
		key := string(p.key)
		fits = p.pack(f, needed, spare)
		p.known[key] = fits
	}
	return fits
}

func (p *packer) describe(f form, needed, spare counts) {
	p.key = binary.AppendUvarint(binary.AppendUvarint(p.key[:0], uint64(f.teams)), uint64(f.size))
	for size := 1; size < len(needed); size++ {
		useful := min(spare[size], f.teams*(f.size/size))
		p.key = binary.AppendUvarint(binary.AppendUvarint(p.key, uint64(needed[size])), uint64(useful))
	}
}

func (p *packer) pack(f form, needed, spare counts) bool {
	p.form, p.needed, p.spare = f, append(p.needed[:0], needed...), append(p.spare[:0], spare...)
	p.slack, p.placed, p.steps = f.players()-needed.players(), p.placed[:0], packSteps
	if p.slack == 0 {
		clear(p.spare) // so that deal, which has none, takes the same steps
	}
	clear(p.hopeless)
	return p.fillTeams(f.teams)
}

func (p *packer) fillTeams(teams int) bool {
	if teams == 0 {
		return true
	}
	p.describe(form{teams, p.form.size}, p.needed, p.spare)
	key := string(p.key)
	if p.hopeless[key] {
		return false
	}
	// The largest needed ticket must be in some team, and the empty teams are all alike.
	largest := len(p.needed) - 1
	for largest > 0 && p.needed[largest] == 0 {
		largest--
	}
	if largest == 0 && p.fillTeam(teams, p.form.size, p.form.size) || largest > 0 && p.place(largest, teams, p.form.size, p.form.size) {
		return true
	}
	p.hopeless[key] = true
	return false
}

// fillTeam fills a team's free places with tickets no larger than most, and then the other teams.
func (p *packer) fillTeam(teams, free, most int) bool {
	if free == 0 {
		return p.fillTeams(teams - 1)
	}
	for size := min(free, most, len(p.needed)-1); size > 0; size-- {
		if p.place(size, teams, free, size) {
			return true
		}
	}
	return false
}

func (p *packer) place(size, teams, free, most int) bool {
	from, cost := p.needed, 0
	if from[size] == 0 {
		from, cost = p.spare, size
	}
	if from[size] == 0 || size > free || cost > p.slack || p.steps == 0 {
		return false
	}
	from[size]--
	p.slack, p.placed, p.steps = p.slack-cost, append(p.placed, size), p.steps-1
	if p.fillTeam(teams, free-size, most) {
		return true
	}
	from[size]++
	p.slack, p.placed = p.slack+cost, p.placed[:len(p.placed)-1]
	return false
}

// deal puts tickets that fit a match into teams.
func (p *packer) deal(chosen []candidate, f form) Match {
	bySize, needed := make([][]int, f.size+1), make(counts, f.size+1)
	for _, c := range chosen {
		bySize[c.size] = append(bySize[c.size], c.ticket)
		needed[c.size]++
	}
	p.pack(f, needed, make(counts, f.size+1))
	match, players := make(Match, f.teams), 0
	for _, size := range p.placed {
		match[players/f.size] = append(match[players/f.size], bySize[size][0])
		bySize[size], players = bySize[size][1:], players+size
	}
	return match
}
