package colocate

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/autopilot/autopilot/internal/learned"
)

// playerInputs describe one core to the function whose turn it is.
var playerInputs = []string{
	"own demand", "own chain's weight", "own chain's loss", "next demand", "last demand", "players left", "demand left for the room left",
	"packing", "learned test", "fits a core in use", "demand left for the room in use",
	"load before", "load after", "margin after", "overloaded before", "overloaded after", "added loss", "weight at stake",
	"functions", "empty", "other socket", "above the least load", "least loaded", "tightest fit", "room that no player can use",
}

// The player has an output for each goal and test.
const playerGames = int(goals) * int(testKinds)

func (g *game) number() int { return int(g.goal)*int(testKinds) + int(g.test.kind) }

// A board is a game that is under way.
type board struct {
	*game
	crowds []crowd
	loads  []float64
	chains [][]int   // by core: those that have a function there
	lost   []float64 // by chain

	// The present turn's options, by core.
	joined []crowd
	after  []float64
}

// A chooser takes one of the present options, given the policy's odds.
type chooser func(b *board, odds []float64) int

func likeliest(_ *board, odds []float64) int { return slices.Index(odds, slices.Max(odds)) }

func byChance(random *rand.Rand) chooser {
	return func(b *board, odds []float64) int {
		left := random.Float64()
		for option, chance := range odds {
			if left -= chance; left < 0 {
				return option
			}
		}
		return likeliest(b, odds)
	}
}

// play has each function choose a core, from the largest down. Moves, if it is not nil, receives the choices.
func (g *game) play(player *learned.Player, choose chooser, moves *[]learned.Move) (Assignment, error) {
	cores := len(g.CPUs)
	b := &board{game: g, crowds: make([]crowd, cores), loads: make([]float64, cores), chains: make([][]int, cores), lost: make([]float64, len(g.Chains))}
	a := make(Assignment, len(g.Functions))
	var options []float64
	for turn, function := range g.order {
		b.findOptions(g.Task(function))
		options = b.describe(options[:0], turn)
		odds, err := player.Odds(g.number(), options)
		if err != nil {
			return nil, err
		}
		chosen := choose(b, odds)
		// A choice that was all but certain has next to no gradient.
		if moves != nil && odds[chosen] < 0.999 {
			*moves = append(*moves, learned.Move{Game: g.number(), Options: slices.Clone(options), Chosen: chosen})
		}
		a[function] = chosen
		b.join(chosen, g.Functions[function].Chain)
	}
	return a, g.test.err
}

// findOptions offers the cores in use and the first empty one, since empty ones are alike.
func (b *board) findOptions(task Task) {
	b.joined = b.joined[:0]
	for _, c := range b.crowds {
		if b.joined = append(b.joined, c.with(task)); c.count == 0 {
			break
		}
	}
	b.after = b.test.loads(b.joined...)
}

func (b *board) join(core, chain int) {
	if b.crowds[core], b.loads[core] = b.joined[core], b.after[core]; !slices.Contains(b.chains[core], chain) {
		b.chains[core] = append(b.chains[core], chain)
	}
	for _, chain := range b.chains[core] {
		b.lost[chain] = max(b.lost[chain], lossAt(b.loads[core]))
	}
}

func clamp(value, bound float64) float64 { return min(max(value, -bound), bound) }

func (b *board) describe(inputs []float64, turn int) []float64 {
	function := b.order[turn]
	own, waiting := b.Functions[function].Chain, make([]float64, 0, len(b.order))
	demandLeft, roomLeft, roomInUse, tightest, fitsInUse := 0.0, 0.1, 0.0, 0.0, false
	for _, later := range b.order[turn+1:] {
		waiting = append(waiting, b.Task(later).Demand())
		demandLeft += b.Task(later).Demand()
	}
	last := 0.0
	if len(waiting) > 0 {
		last = waiting[len(waiting)-1]
	}
	waiting = append(waiting, 0)
	for _, load := range b.loads {
		roomLeft, roomInUse = roomLeft+max(1-load, 0), roomInUse+flag(load > 0)*max(1-load, 0)
	}
	for core, load := range b.after {
		if load <= fullLoad {
			tightest, fitsInUse = max(tightest, load), fitsInUse || b.loads[core] > 0
		}
	}
	least, chains := slices.Min(b.loads), float64(len(b.Chains))
	for core, after := range b.after {
		before, loss := b.loads[core], lossAt(after)
		added, atStake := b.weights[own]*max(loss-b.lost[own], 0), b.weights[own]
		for _, chain := range b.chains[core] {
			if chain != own {
				added, atStake = added+b.weights[chain]*max(loss-b.lost[chain], 0), atStake+b.weights[chain]
			}
		}
		room := max(1-after, 0)
		unusable := room - waiting[slices.IndexFunc(waiting, func(demand float64) bool { return demand <= room })]
		inputs = append(inputs,
			2*b.Task(function).Demand()-1, clamp(b.weights[own]*chains-1, 2), clamp(5*b.lost[own], 2), 2*waiting[0]-1, 4*last,
			clamp(float64(len(waiting)-1)/float64(len(b.CPUs))-1, 2), clamp(4*(demandLeft/roomLeft-0.75), 2),
			2*flag(b.goal == Pack)-1, flag(b.test.kind == Learned), flag(fitsInUse), clamp((demandLeft-roomInUse)/2, 2),
			clamp(2*before-1, 3), clamp(3*(after-1), 6), clamp(10*(after-1), 1), flag(before > fullLoad), flag(after > fullLoad), 6*math.Sqrt(added), clamp(atStake*chains/2-1, 2),
			min(float64(b.crowds[core].count)/2-1, 3), flag(before == 0), flag(!b.onFirstSocket(core)), clamp(4*(before-least), 2), flag(before == least), flag(after == tightest), clamp(5*unusable, 2))
	}
	return inputs
}

// plays gives the likeliest play and some drawn ones, from the cheapest up. Those of equal cost count as one.
func (g *game) plays(player *learned.Player, seed uint64) ([]Assignment, error) {
	const count = 12
	byCost, choose, drawn := map[float64]Assignment{}, likeliest, byChance(rand.New(rand.NewPCG(seed, playStream)))
	for range count {
		a, err := g.play(player, choose, nil)
		if err != nil {
			return nil, err
		}
		byCost[math.Round(g.cost(a)*1e6)], choose = a, drawn
	}
	var all []Assignment
	for _, cost := range slices.Sorted(maps.Keys(byCost)) {
		all = append(all, byCost[cost])
	}
	return all, nil
}

// byPolicy lets the players revise their best few plays.
func (g *game) byPolicy(player *learned.Player, seed uint64) (Assignment, error) {
	const revised = 4
	best, err := g.plays(player, seed)
	best = best[:min(len(best), revised)]
	for i := range best {
		best[i] = g.revise(best[i])
	}
	return g.cheapest(best...), err
}
