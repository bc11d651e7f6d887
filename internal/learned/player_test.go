package learned

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// In game 0 the largest option is best, and in game 1 the smallest.
func playLargestOrSmallest(random *rand.Rand, p *Player) (moves []Move) {
	for i := range 400 {
		move := Move{Game: i % 2, Options: []float64{random.Float64(), random.Float64(), random.Float64(), random.Float64(), random.Float64()}}
		odds, _ := p.Odds(move.Game, move.Options)
		for left := random.Float64() - odds[0]; left > 0 && move.Chosen < len(odds)-1; left -= odds[move.Chosen] {
			move.Chosen++
		}
		move.Advantage = (move.Options[move.Chosen] - 0.5) * float64(1-2*move.Game)
		moves = append(moves, move)
	}
	return moves
}

func TestAPlayerLearnsEachGame(t *testing.T) {
	random, inputs := rand.New(rand.NewPCG(1, 1)), []string{"size"}
	model, err := TrainPlayer(inputs, 2, 40, "", 1, func(p *Player, _ int) ([]Move, error) { return playLargestOrSmallest(random, p), nil })
	if err != nil {
		t.Fatal(err)
	}
	p, err := NewPlayer(model, inputs, 2)
	if err != nil {
		t.Fatal(err)
	}
	for game, want := range []int{2, 0} {
		if odds, _ := p.Odds(game, []float64{0.1, 0.5, 0.9}); slices.Max(odds) != odds[want] || odds[want] < 0.7 {
			t.Errorf("game %d has the odds %v", game, odds)
		}
	}
}

func TestThePlayersGradientIsRight(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	c, err := newCoach(1, 2, 1)
	for range 3 {
		for _, move := range playLargestOrSmallest(random, c.Player) {
			if err == nil {
				err = c.add(move, playerRate)
			}
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	if off, err := c.trainer.GradientError(c.loss); !(off < 1e-3) || err != nil {
		t.Errorf("the gradient is off by %g, %v", off, err)
	}
}
