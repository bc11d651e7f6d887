package learned

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/autopilot/autopilot/internal/neural"
	"github.com/autopilot/autopilot/models"
)

const (
	playerWidth = 24
	// playerBatch is how many options one step learns from, and so the most that a move may have.
	playerBatch = 2048
	playerRate  = 4e-3
	// decisiveness scales the outputs, so that small weights can make firm choices.
	decisiveness = 4
)

// A Player chooses among the options of a move, in any of several games. Its user names an option's inputs. It is not safe for concurrent use.
type Player struct {
	network *neural.Network
	games   int
	odds    []float64
}

// A Move is a choice that was made, and how much better than usual its game then ended.
type Move struct {
	Game      int
	Options   []float64 // the inputs of each, one after another
	Chosen    int
	Advantage float64
}

// NewPlayer returns the player in a model, if that was trained on these inputs for so many games.
func NewPlayer(model *models.File, inputs []string, games int) (*Player, error) {
	network, err := networkOf(model, models.ColocationKind, inputs, games)
	if err != nil {
		return nil, err
	}
	return &Player{network: network, games: games}, nil
}

// Odds gives the probability with which to choose each option. The result lasts until the next call.
func (p *Player) Odds(game int, options []float64) ([]float64, error) {
	if p.softmax(game, p.network.Answer(options)); !neural.Finite(p.odds...) {
		return nil, errors.New("the colocation model gave an answer that is not finite; train it again")
	}
	return p.odds, nil
}

func (p *Player) softmax(game int, outputs []float64) {
	p.odds = p.odds[:0]
	for at := game; at < len(outputs); at += p.games {
		p.odds = append(p.odds, decisiveness*outputs[at])
	}
	highest, total := slices.Max(p.odds), 0.0
	for i := range p.odds {
		p.odds[i] = math.Exp(p.odds[i] - highest)
		total += p.odds[i]
	}
	for i := range p.odds {
		p.odds[i] /= total
	}
}

// TrainPlayer learns by policy gradient. In each round, play has the player as it is then make some moves.
func TrainPlayer(inputs []string, games, rounds int, data string, seed uint64, play func(p *Player, round int) ([]Move, error)) (*models.File, error) {
	c, err := newCoach(len(inputs), games, seed)
	samples := 0
	for round := 0; round < rounds && err == nil; round++ {
		var moves []Move
		moves, err = play(c.Player, round)
		for i := 0; i < len(moves) && err == nil; i++ {
			err = c.add(moves[i], playerRate*float64(rounds-round)/float64(rounds))
		}
		samples += len(moves)
	}
	if err != nil {
		return nil, fmt.Errorf("training the player: %w", err)
	}
	return newFile(models.Card{Kind: models.ColocationKind, Inputs: slices.Clone(inputs), Training: models.Training{Data: data, Samples: samples, Seed: seed}}, c.network), nil
}

// A coach gathers moves, and takes a step whenever its batch is full.
type coach struct {
	*Player
	trainer        *neural.Trainer
	inputs, filled int
	moves          []Move
}

func newCoach(inputs, games int, seed uint64) (c *coach, err error) {
	c = &coach{Player: &Player{network: neural.New(seed, inputs, playerWidth, playerWidth, games), games: games}, inputs: inputs}
	c.trainer, err = neural.NewTrainer(c.network, playerBatch)
	return c, err
}

func (c *coach) add(move Move, rate float64) (err error) {
	if options := len(move.Options) / c.inputs; options > playerBatch || move.Chosen < 0 || move.Chosen >= options || move.Game < 0 || move.Game >= c.games {
		return fmt.Errorf("a move of game %d chose option %d of %d; number both from 0, and give at most %d options", move.Game, move.Chosen, options, playerBatch)
	}
	if c.filled+len(move.Options) > len(c.trainer.Inputs) {
		_, err = c.trainer.Step(c.loss, rate)
		c.moves, c.filled = c.moves[:0], 0
	}
	c.filled += copy(c.trainer.Inputs[c.filled:], move.Options)
	c.moves = append(c.moves, move)
	return err
}

// loss is REINFORCE's: the choices' negative log likelihood, weighted by their advantages.
func (c *coach) loss(outputs, slopes []float64) (total float64) {
	clear(slopes)
	for _, move := range c.moves {
		length, weight := len(move.Options)/c.inputs*c.games, move.Advantage/float64(len(c.moves))
		c.softmax(move.Game, outputs[:length])
		total -= weight * math.Log(max(c.odds[move.Chosen], math.SmallestNonzeroFloat64))
		for option, odds := range c.odds {
			slopes[option*c.games+move.Game] = decisiveness * weight * odds
		}
		slopes[move.Chosen*c.games+move.Game] -= decisiveness * weight
		outputs, slopes = outputs[length:], slopes[length:]
	}
	return total
}
