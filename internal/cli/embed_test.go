package cli

import (
	"strings"
	"testing"

	"github.com/autopilot/autopilot/internal/testenv"
)

func TestEmbedShowsEmbeddingsAndRefusals(t *testing.T) {
	output := invokeJSON[embedOutput](t, exitDone, "embed", example(t, "backbone.graphml"), "--requests", example(t, "requests.yaml"), "--methods", "exact,hopfield+grc", "--embeddings")
	for _, m := range output.Methods {
		if m.Accepted != 3 || len(m.Embeddings) != 3 || m.Refusals[0].Request != "analytics" || m.Refusals[0].Resource != "cpus" || m.Refusals[0].ShortBy < 32 {
			t.Fatalf("got %+v", m)
		}
		if shop := m.Embeddings[0]; shop.Links[0].Path[0] != shop.Nodes[0].Host || shop.Links[0].Path[len(shop.Links[0].Path)-1] != shop.Nodes[1].Host {
			t.Errorf("got %+v", shop)
		}
	}
	if exact := output.Methods[0]; exact.RevenuePerCost != 1 || exact.Revenue != 88+30+120+50+8+60 {
		t.Errorf("got %+v", exact)
	}
}

func TestEmbedKeepsNamesAsText(t *testing.T) {
	topology := testenv.File(t, "t.csv", "src,dst,capacity\n=a%d,007,100\n007,=a%d,100\n")
	args := []string{"embed", topology, "--embeddings", "--methods", "grc", "--count", "1", "--max-nodes", "2"}
	if path := invokeJSON[embedOutput](t, exitDone, args...).Methods[0].Embeddings[0].Links[0].Path; min(path[0], path[1]) != "007" || max(path[0], path[1]) != "=a%d" {
		t.Errorf("got %q", path)
	}
	if _, stdout, _ := invoke(t, args...); strings.Count(stdout, "=a%d") != 2 {
		t.Error(stdout)
	}
}

func TestEmbedRefusesBadUsage(t *testing.T) {
	checkRefused(t, "the substrate is not clear", "embed")
	checkRefused(t, "the substrate is not clear", "embed", example(t, "backbone.graphml"), "--random", "5")
	checkRefused(t, "unknown or comes twice", "embed", "--random", "5", "--methods", "grc,grc")
	checkRefused(t, "at least 2 nodes", "embed", "--random", "5", "--max-nodes", "1")
	checkRefused(t, "too large for exact search", "embed", "--random", "100", "--methods", "exact")
}
