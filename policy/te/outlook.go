package te

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/models"
)

const (
	// keptSurprises is how many past rows' forecast errors become scenarios: half to fit splits to, half to score them.
	keptSurprises = 64
	// maxSurprise, in spreads, keeps one freak value from being planned for again and again.
	maxSurprise = 4
	// maxSpread keeps a pair that switches on and off from being planned for at thousands of times its size.
	maxSpread = 0.75
	// recordMemory is the part of a method's record that survives one more row.
	recordMemory = 0.98
	stepsPerRow  = 6
	// maxCatchUpRows bounds the work after a long pause.
	maxCatchUpRows = 16
	// quietPart of the mean demand is added before taking logarithms, so that idle pairs have one.
	quietPart = 0.01
)

// A method forecasts a pair's next log demand.
type method struct {
	name    string
	predict func(past *[models.Window]float64) (centre, spread float64)
	record  float64 // its recent error in bit/s, on rows that it had not seen
}

// smoothing is exponential smoothing, which gives the last value the stated weight.
func smoothing(weight float64) func(*[models.Window]float64) (float64, float64) {
	return func(past *[models.Window]float64) (float64, float64) {
		level := past[0]
		for _, value := range past[1:] {
			level += weight * (value - level)
		}
		return level, models.Scale(past)
	}
}

// An outlook turns the history of demands into scenarios for the next matrix. The learned
// forecaster competes with simple methods, and the one with the best recent record is used.
type outlook struct {
	forecaster *models.Forecaster
	random     *rand.Rand
	methods    []method

	history   fabric.Demands
	seenRows  int
	quiet     float64     // bit/s
	surprises [][]float64 // by row and pair: how far off the forecast was, in spreads
}

func newOutlook(seed uint64) *outlook {
	o := &outlook{forecaster: models.NewForecaster(seed), random: rand.New(rand.NewPCG(seed, 1))}
	o.methods = []method{
		{name: "the last matrix", predict: smoothing(1)},
		{name: "a short moving average", predict: smoothing(0.5)},
		{name: "a long moving average", predict: smoothing(0.15)},
		{name: "the learned forecast", predict: o.forecaster.Predict},
	}
	return o
}

func (o *outlook) best() *method {
	best := &o.methods[0]
	for i := range o.methods {
		if o.methods[i].record < best.record {
			best = &o.methods[i]
		}
	}
	return best
}

func (o *outlook) method() string { return o.best().name }

func (o *outlook) logDemand(row, pair int) float64 {
	return math.Log(float64(o.history.Rows[row][pair]) + o.quiet)
}

// window is a pair's values before a row. The first row stands in for those before it.
func (o *outlook) window(row, pair int) (past [models.Window]float64) {
	for i := range past {
		past[i] = o.logDemand(max(row-models.Window+i, 0), pair)
	}
	return past
}

// learn scores every method on the rows that are new, and only then trains on them.
func (o *outlook) learn(history fabric.Demands, totalRows int) error {
	if !slices.Equal(history.Pairs, o.history.Pairs) {
		o.surprises, o.seenRows = nil, 0
	}
	rows := len(history.Rows)
	totalRows = max(totalRows, rows)
	fresh := min(totalRows-o.seenRows, rows-1, maxCatchUpRows)
	o.history, o.seenRows, o.quiet = history, totalRows, 1
	for _, rate := range history.Rows[rows-1] {
		o.quiet += quietPart * float64(rate) / float64(len(history.Pairs))
	}
	for row := rows - fresh; row < rows; row++ {
		o.score(row)
	}
	if fresh <= 0 || rows <= models.Window {
		return nil
	}
	_, err := o.forecaster.Train(stepsPerRow*fresh, o.draw)
	return err
}

func (o *outlook) score(row int) {
	best, surprise := o.best(), make([]float64, len(o.history.Pairs))
	misses := make([]float64, len(o.methods))
	for pair := range surprise {
		past, actual := o.window(row, pair), o.logDemand(row, pair)
		for i := range o.methods {
			centre, spread := o.methods[i].predict(&past)
			misses[i] += math.Abs(math.Exp(centre) - math.Exp(actual))
			if &o.methods[i] == best {
				surprise[pair] = min(max((actual-centre)/spread, -maxSurprise), maxSurprise)
			}
		}
	}
	for i, miss := range misses {
		o.methods[i].record = recordMemory*o.methods[i].record + (1-recordMemory)*miss
	}
	o.surprises = append(o.surprises[max(len(o.surprises)+1-keptSurprises, 0):], surprise)
}

// draw picks a training sample. Of two pairs it takes the larger, since large demands decide the peak.
func (o *outlook) draw() models.Sample {
	row := models.Window + o.random.IntN(len(o.history.Rows)-models.Window)
	pair, rival := o.random.IntN(len(o.history.Pairs)), o.random.IntN(len(o.history.Pairs))
	if previous := o.history.Rows[row-1]; previous[rival] > previous[pair] {
		pair = rival
	}
	return models.Sample{Past: o.window(row, pair), Next: o.logDemand(row, pair)}
}

// scenarios returns two sets of matrices that may come next. Each is the forecast plus
// the errors of one past row, so pairs that surprise together still do.
func (o *outlook) scenarios() (fitted, heldOut [][]fabric.BitRate) {
	best, pairs := o.best(), len(o.history.Pairs)
	centres, spreads := make([]float64, pairs), make([]float64, pairs)
	for pair := range pairs {
		past := o.window(len(o.history.Rows), pair)
		centres[pair], spreads[pair] = best.predict(&past)
		spreads[pair] = min(spreads[pair], maxSpread)
	}
	calm := make([]float64, pairs)
	for i, surprise := range append([][]float64{calm, calm}, o.surprises...) {
		row := make([]fabric.BitRate, pairs)
		for pair := range row {
			row[pair] = fabric.BitRate(max(math.Exp(centres[pair]+spreads[pair]*surprise[pair])-o.quiet, 0))
		}
		if i%2 == 0 {
			fitted = append(fitted, row)
		} else {
			heldOut = append(heldOut, row)
		}
	}
	return fitted, heldOut
}
