package colocate

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/autopilot/autopilot/internal/learned"
	"github.com/autopilot/autopilot/models"
)

const (
	rounds         = 12_000 // each with a problem of its own
	playsPerRound  = 8
	scoredProblems = 400
)

// TrainPolicy learns every goal against every test, of which the learned one is the shipped model. progress may be nil.
func TrainPolicy(seed uint64, progress func(done, total int)) (*models.File, error) {
	overload, err := learned.NewOverload(models.Shipped(models.OverloadKind), overloadInputs)
	if err != nil {
		return nil, err
	}
	random := rand.New(rand.NewPCG(seed, trainingStream))
	model, err := learned.TrainPlayer(playerInputs, playerGames, rounds, fmt.Sprintf("%d generated hosts with seed %d", rounds, seed), seed,
		func(player *learned.Player, round int) ([]learned.Move, error) {
			if progress != nil {
				progress(round+1, rounds)
			}
			p := draw(random, min(4+2*random.IntN(10), usualCores))
			return newGame(p, Goal(round)%goals, &test{kind: TestKind(round) % testKinds, model: overload}).practise(player, random)
		})
	if err != nil {
		return nil, err
	}
	model.HeldOut, err = ScorePolicy(model, seed)
	return model, err
}

// byRule takes the first core that fits when packing, and otherwise the one that ends least loaded.
func byRule(b *board, _ []float64) int {
	if core := slices.IndexFunc(b.after, func(load float64) bool { return load <= fullLoad }); core >= 0 && b.goal == Pack {
		return core
	}
	return slices.Index(b.after, slices.Min(b.after))
}

// practise plays several times. A play's advantage goes by its rank, since costs differ a hundredfold.
// The first goes by a rule, and is learned from if it does well. Without it, packers never find out that cores can stay empty.
func (g *game) practise(player *learned.Player, random *rand.Rand) (all []learned.Move, _ error) {
	var moves [playsPerRound][]learned.Move
	var costs [playsPerRound]float64
	for i := range moves {
		choose := byChance(random)
		if i == 0 {
			choose = byRule
		}
		a, err := g.play(player, choose, &moves[i])
		if err != nil {
			return nil, err
		}
		costs[i] = g.cost(a)
	}
	for i, own := range costs {
		advantage := 0.0
		for _, other := range costs {
			advantage += (flag(own < other-1e-9) - flag(other < own-1e-9)) / playsPerRound
		}
		for _, move := range moves[i] {
			if move.Advantage = advantage; advantage > 0 || advantage < 0 && i > 0 {
				all = append(all, move)
			}
		}
	}
	return all, nil
}

// ScorePolicy gives the game's mean cost under the learned test, over both goals, beside that of the search.
func ScorePolicy(model *models.File, seed uint64) (models.Score, error) {
	score := models.Score{Data: fmt.Sprintf("%d other generated hosts with seed %d", scoredProblems, seed), Measure: "cost in the game", Baseline: "local search"}
	planner, err := NewPlanner(model, models.Shipped(models.OverloadKind), seed)
	if err != nil {
		return score, err
	}
	for i, p := range HeldOut(scoredProblems, seed) {
		goal := Goal(i) % goals
		own, err := planner.Plan(p, goal, Method{Policy: true, Test: Learned})
		rival, rivalErr := planner.Plan(p, goal, Method{Test: Learned})
		if err := cmp.Or(err, rivalErr); err != nil {
			return score, err
		}
		score.Value, score.BaselineValue = score.Value+own.Cost/scoredProblems, score.BaselineValue+rival.Cost/scoredProblems
	}
	return score, nil
}
