package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/autopilot/autopilot/internal/embedding"
	"github.com/autopilot/autopilot/internal/input"
)

const maxRandomSites = 10_000

type embedFlags struct {
	*console
	random                  int
	requests                string
	methods                 []string
	workload                embedding.Workload
	drawBandwidth, withEach bool
	seed                    uint64
}

func embedCommand(c *console) *cobra.Command {
	f := &embedFlags{console: c, workload: embedding.UsualWorkload()}
	command := &cobra.Command{
		Use:   "embed [TOPOLOGY]",
		Short: "Embed virtual networks in a substrate as they arrive, and compare the embedders",
		Long: "Give each virtual network's nodes hosts of their own and its links paths, or refuse it and say what is short.\n" +
			"TOPOLOGY is a scenario or a topology file. The methods are " + strings.Join(embedderNames(), ", ") + ".",
		Example: "  autopilot embed --random 100\n  autopilot embed examples/backbone.graphml --requests examples/requests.yaml --embeddings",
		Args:    cobra.MaximumNArgs(1),
		RunE:    c.action(f.run),
	}
	flags, w := command.Flags(), &f.workload
	flags.Var(countFlag(&f.random, maxRandomSites), "random", "use a random substrate of so many nodes")
	flags.BoolVar(&f.drawBandwidth, "draw-bandwidth", false, "replace each cable's rate by one from 50 to 100 Gbit/s")
	flags.StringVar(&f.requests, "requests", "", "read the requests from this `file`, and do not draw them")
	flags.Var(countFlag(&w.Count, embedding.MaxRequests), "count", fmt.Sprintf("how many requests to draw (default %d)", w.Count))
	flags.Var(countFlag(&w.MaxNodes, embedding.MaxRequestNodes), "max-nodes", fmt.Sprintf("the most nodes of a drawn request (default %d)", w.MaxNodes))
	flags.Var(countFlag(&w.MaxDemand, 1000), "max-demand", fmt.Sprintf("the most CPUs of a drawn node, and the most rate of a drawn link in %% of a usual cable's (default %d)", w.MaxDemand))
	flags.Var(numberFlag(&w.Load, 0.01, 1e6), "load", "how many drawn requests would be present on average if all were accepted")
	flags.StringSliceVar(&f.methods, "methods", []string{"greedy", "grc", "hopfield+greedy", "hopfield+grc", "nearest+grc"}, "the `names` of the embedders to compare")
	flags.BoolVar(&f.withEach, "embeddings", false, "show what became of each request")
	flags.Uint64Var(&f.seed, "seed", 1, "the seed of all that is drawn")
	for _, drawing := range []string{"count", "max-nodes", "max-demand", "load"} {
		command.MarkFlagsMutuallyExclusive("requests", drawing)
	}
	return command
}

func embedderNames() (names []string) {
	for _, method := range embedding.Methods() {
		names = append(names, method.Name)
	}
	return names
}

func (f *embedFlags) chosen() (methods []embedding.Method, _ error) {
	known, seen := embedderNames(), map[int]bool{}
	if len(f.methods) == 0 {
		return nil, input.Flag("--methods").Errorf("it is empty; choose from %s", strings.Join(known, ", "))
	}
	for _, name := range f.methods {
		at := slices.Index(known, strings.ToLower(strings.TrimSpace(name)))
		if at < 0 || seen[at] {
			return nil, input.Flag("--methods").Errorf("%.40q is unknown or comes twice; choose from %s", name, strings.Join(known, ", "))
		}
		methods, seen[at] = append(methods, embedding.Methods()[at]), true
	}
	return methods, nil
}

func (f *embedFlags) substrate(args []string) (*embedding.Substrate, error) {
	if (len(args) == 0) == (f.random == 0) {
		return nil, input.Place{}.Errorf("the substrate is not clear; give either a topology's file or --random 100")
	}
	if f.random > 0 {
		return embedding.Random(f.random, f.seed), nil
	}
	network, _, err := readSolveNetwork(args[0])
	if err != nil {
		return nil, err
	}
	s := embedding.FromTopology(network.Topology, network.Capacity, f.seed)
	if len(s.Cables) == 0 {
		return nil, input.Place{File: args[0]}.Errorf("no cable is up in both directions; give a topology with some, and in GraphML undirected edges")
	}
	if f.drawBandwidth {
		s.DrawBandwidth(f.seed)
	} else {
		f.remark(importNotes(network))
	}
	return s, nil
}

func (f *embedFlags) requestsFor(s *embedding.Substrate) ([]embedding.Request, error) {
	if f.workload.MaxNodes < 2 {
		return nil, input.Flag("--max-nodes").Errorf("a drawn request has at least 2 nodes; give 2 to %d", embedding.MaxRequestNodes)
	}
	if f.requests == "" {
		return f.workload.Draw(s.Unit, f.seed), nil
	}
	text, err := input.Read(f.requests, input.Place{}, input.MaxDocumentBytes)
	if err != nil {
		return nil, err
	}
	return embedding.Parse(f.requests, text, s)
}

func (f *embedFlags) run(ctx context.Context, args []string) error {
	methods, badMethod := f.chosen()
	s, err := f.substrate(args)
	if err = cmp.Or(badMethod, err); err != nil {
		return err
	}
	requests, err := f.requestsFor(s)
	if err != nil {
		return err
	}
	output := embedOutput{Nodes: len(s.Sites), Hosts: s.Hosts(), Cables: len(s.Cables), Requests: len(requests), UnitBPS: float64(s.Unit)}
	bar := newProgressBar(f.stderr, "embedding")
	err = interruptible(ctx, func() error {
		for i, method := range methods {
			start := time.Now()
			result, err := method.Run(s, requests, f.seed, func(done int) { bar.update(i*len(requests)+done, len(methods)*len(requests)) })
			if errors.Is(err, embedding.ErrTooLarge) {
				return input.Flag("--methods").Errorf("%w; leave out exact, or keep to about 5 virtual nodes on 12 hosts", err)
			}
			took := time.Since(start)
			if err := cmp.Or(err, embedding.Audit(s, requests, result.Outcomes)); err != nil {
				return fmt.Errorf("%s went wrong: %w", method.Name, err)
			}
			output.Methods = append(output.Methods, f.describe(method.Name, s, requests, result, took))
		}
		return nil
	})
	if bar.close(); err != nil {
		return err
	}
	return f.print(output)
}
