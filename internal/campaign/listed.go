package campaign

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/models/bayes"
)

// listedSampler stands for a sampler where the file lists its trials.
const listedSampler = "listed"

// readListed takes the trials that are to be made in place of a search.
func (c *Campaign) readListed(doc *document) error {
	if doc.Trials == nil {
		return nil
	}
	if len(doc.Trials) == 0 || len(doc.Trials) > maxBudget {
		return doc.Place.Errorf("`trials` lists %d; give 1 to %d, or remove the key to search", len(doc.Trials), maxBudget)
	}
	if doc.Budget.Given() || doc.Sampler.Given() || doc.Safe != nil || doc.Guide != nil {
		return cmp.Or(doc.Budget.Place, doc.Sampler.Place, doc.Place).Errorf("the campaign lists its `trials`, and so searches nothing; remove them, or `budget`, `sampler`, `safe` and `guide`")
	}
	for i, values := range doc.Trials {
		point, place, err := c.pointOf(values, doc.Place)
		if err != nil {
			return err
		}
		if !c.Space.Holds(point) || !c.allows(point) {
			return place.Errorf("trial %d lacks a parameter or breaks a constraint; give each parameter a value", i+1)
		}
		c.listed = append(c.listed, point)
	}
	c.Budget = len(c.listed)
	return nil
}

// pointOf has NaN for a parameter that is not given. The place is that of a value, if there is one.
func (c *Campaign) pointOf(values map[string]text, near input.Place) (point bayes.Point, place input.Place, _ error) {
	point, place = slices.Repeat(bayes.Point{math.NaN()}, len(c.Space)), near
	for _, name := range slices.Sorted(maps.Keys(values)) {
		place = cmp.Or(values[name].Place, near)
		at, err := c.Space.Find(text{Value: name, Place: place})
		if err != nil {
			return nil, place, err
		}
		if point[at], err = c.Space[at].Parse(values[name].Value); err != nil {
			return nil, place, place.Wrap(err)
		}
	}
	return point, place, nil
}

// unmade lists the listed trials that have neither ended nor are pending. One that is listed twice is made twice.
func (r *Runner) unmade(pending []bayes.Point) []bayes.Point {
	left, made := slices.Clone(r.listed), slices.Clone(pending)
	for _, t := range r.Store.Counted(Search) {
		made = append(made, t.Point)
	}
	for _, point := range made {
		if at := slices.IndexFunc(left, func(other bayes.Point) bool { return slices.Equal(other, point) }); at >= 0 {
			left = slices.Delete(left, at, at+1)
		}
	}
	return left
}

func (r *Runner) askListed(pending []bayes.Point) (bayes.Point, error) {
	if left := r.unmade(pending); len(left) > 0 {
		return left[0], nil
	}
	return nil, bayes.ErrExhausted
}

// named gives a point's values as a file would have them, if the campaign lists its trials.
func (c *Campaign) named(point bayes.Point) map[string]string {
	if c.listed == nil {
		return nil
	}
	values := map[string]string{}
	for _, value := range c.Space.Values(point) {
		values[value.Name] = value.Exact()
	}
	return values
}

// Trials reads those of a state folder and changes nothing, so a campaign may be running in it.
func Trials(folder string) ([]Trial, error) {
	s, err := peek(folder)
	return s.Trials, err
}

// Searched is like Trials, but gives only those of the search that count, and refuses the folder of another campaign.
func (c *Campaign) Searched(folder string) ([]*Trial, error) {
	s, err := peek(folder)
	if err == nil && s.definition != nil {
		err = s.fits(c, c.definition())
	}
	if err != nil {
		return nil, err
	}
	return s.Counted(Search), nil
}

func peek(folder string) (Store, error) {
	log, err := os.Open(filepath.Join(folder, LogName))
	if err != nil {
		return Store{}, input.Place{File: folder}.Errorf("cannot read its %s (%v); give the folder that the campaign had as --state", LogName, errors.Unwrap(err))
	}
	defer log.Close()
	s := Store{folder: folder, log: log, readOnly: true}
	err = s.read()
	return s, err
}
