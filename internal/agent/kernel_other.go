//go:build !linux

package agent

import (
	"runtime"

	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/linuxroute"
)

func openKernel(linuxroute.Owner) (kernel, error) {
	return nil, input.Place{}.Errorf("the agent needs netlink and sysfs, which %s lacks; run it on Linux", runtime.GOOS)
}
