package pinning

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/autopilot/autopilot/internal/learned"
	"github.com/autopilot/autopilot/models"
	"github.com/autopilot/autopilot/policy"
)

func TestTrainingGivesAModelThatThePolicyTakes(t *testing.T) {
	calls, given := 0, slices.Repeat([]policy.Situation{unequalJobs(t, "2")}, searchesPerGivenCase)
	file, err := train(1, 20, 3, given, func(done, total int) {
		if calls++; done != calls || total != generations*(20+len(given))+3 {
			t.Errorf("call %d of the progress says %d of %d", calls, done, total)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	if held := file.HeldOut; held.Value < 1 || held.BaselineValue < 1 || !regexp.MustCompile(`^40 generated .* and [1-9]\d+ samples from 1 scenario`).MatchString(file.Training.Data) {
		t.Errorf("the card is %+v", file.Card)
	}
}

func TestTheShippedModelGuessesBetterThanTheRule(t *testing.T) {
	model, err := learned.NewShortlist(models.Shipped(models.ShortlistKind), contentionInputs)
	random := rand.New(rand.NewPCG(7, scoringStream))
	var samples [][]float64
	for i := 0; i < 20 && err == nil; i++ {
		samples, err = appendGenerated(samples, nil, random)
	}
	if err != nil {
		t.Fatal(err)
	}
	var learned, rule float64
	for _, sample := range samples {
		correction, _ := model.Score(sample[:len(contentionInputs)])
		truth := sample[len(contentionInputs)]
		learned, rule = learned+max(truth-correction, correction-truth), rule+max(truth, -truth)
	}
	if t.Logf("mean error: %.4f, and %.4f by the rule", learned/float64(len(samples)), rule/float64(len(samples))); learned > 0.8*rule {
		t.Error("the model gains too little")
	}
}

// overflowing is the shipped model with weights so large that its answers are not finite.
func overflowing(t *testing.T) *models.File {
	text, _ := models.Shipped(models.ShortlistKind).Encode()
	card, layers, _ := strings.Cut(strings.TrimSpace(string(text)), "\n")
	unsigned := regexp.MustCompile(`"sha256":"\w+"`).ReplaceAllString(card, `"sha256":""`) + regexp.MustCompile(`-?\d[-+.e\d]*`).ReplaceAllString(layers, "1e+300")
	file, err := models.Decode([]byte(strings.Replace(unsigned, `"sha256":""`, fmt.Sprintf(`"sha256":"%x"`, sha256.Sum256([]byte(unsigned))), 1)))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestABadModelIsSetAsideAndTheRuleGoesOn(t *testing.T) {
	otherKind, otherInputs := *models.Shipped(models.ShortlistKind), *models.Shipped(models.ShortlistKind)
	otherKind.Kind, otherInputs.Inputs = models.ForecasterKind, otherInputs.Inputs[1:]
	for want, model := range map[string]*models.File{"a shortlist is needed": &otherKind, "inputs are not": &otherInputs, "not finite": overflowing(t)} {
		var troubles []string
		s, p := unequalJobs(t, "2"), New(Options{Model: model, OnTrouble: func(err error) { troubles = append(troubles, err.Error()) }})
		carryOut(t, p, &s)
		slowdown := slowdownOfLarge(t, s)
		fail(&s, randomTrunks(s.Case.Topology, rand.New(rand.NewPCG(1, 1)), 1)...)
		if carryOut(t, p, &s); len(troubles) != 1 || !strings.Contains(troubles[0], want) || slowdown > 1.001 {
			t.Errorf("want %q once, got %q and a slowdown of %.3f", want, troubles, slowdown)
		}
		if _, err := score(model, 1, 2, func() {}); err == nil {
			t.Errorf("a model with the fault %q was scored", want)
		}
	}
}

func TestTheSameSeedGivesTheSameProposal(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 3 {
		s, err := generate(random)
		options := Options{Seed: 5, Model: models.Shipped(models.ShortlistKind)}
		if err != nil || !reflect.DeepEqual(propose(t, New(options), &s), propose(t, New(options), &s)) {
			t.Errorf("two proposals differ, %v", err)
		}
	}
}
