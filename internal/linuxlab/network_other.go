//go:build !linux

package linuxlab

import (
	"runtime"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/input"
)

func buildNetwork(*fabric.Topology, uint64) (network, error) {
	return nil, input.Flag("--linux").Errorf("%s has no network namespaces; run this on Linux, or leave out --linux", runtime.GOOS)
}
