package compat

import (
	"fmt"
	"net"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/autopilot/autopilot/internal/agent/affinity"
	"github.com/autopilot/autopilot/internal/testenv"
)

func TestAnUndoFileGivesProcessesTheirCPUsBack(t *testing.T) {
	t.Parallel()
	if cpus, err := affinity.OfThread(0); err != nil || !slices.Contains(cpus, 0) || !slices.Contains(cpus, 1) {
		testenv.Missing(t, "the stored file names the CPUs 0 and 1")
	}
	text, pids := "version: 1\nallow:\n  affinity:\n", []int{}
	for _, name := range []string{"firewall", "nat"} {
		process := exec.CommandContext(t.Context(), testenv.Program(t, "sleep"), "600")
		check(t, process.Start())
		t.Cleanup(func() { _ = process.Wait() })
		pids, text = append(pids, process.Process.Pid), text+fmt.Sprintf("  - {name: %s, command: sleep, pid: %d}\n", name, process.Process.Pid)
	}
	address := testenv.ReservedAddress(t)
	background(t, "agent", testenv.File(t, "agent.yaml", text), "--listen", address)
	for deadline := time.Now().Add(time.Minute); !t.Failed() && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil && conn.Close() == nil {
			break
		}
	}
	ask(t, "colocate", "restore", frozen+"/undo.yaml", "--agent", address)
	holds(t, [][]int{must(affinity.Get(pids[0]))(t), must(affinity.Get(pids[1]))(t)}, `[[0], [0, 1]]`)
}
