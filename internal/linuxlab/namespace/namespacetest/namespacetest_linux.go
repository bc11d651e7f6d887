package namespacetest

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/autopilot/autopilot/internal/linuxlab/namespace"
	"github.com/autopilot/autopilot/internal/testenv"
)

// New returns a namespace that lasts as long as the test, or ends a test that may not make one.
func New(t testing.TB) *namespace.Namespace {
	t.Helper()
	space, err := namespace.New()
	if err != nil {
		testenv.Missing(t, "needs network namespaces (%v); run as root or under `unshare -Ur`", err)
	}
	t.Cleanup(space.Close)
	return space
}

// Host returns a namespace whose eth0 has the neighbours 192.0.2.0/24 and 2001:db8::/64, and is cabled to its own port far0.
func Host(t testing.TB) *namespace.Namespace {
	t.Helper()
	space := New(t)
	for _, command := range []string{
		"link add eth0 type veth peer name far0", "link set eth0 up", "link set far0 up",
		"address add 192.0.2.1/24 dev eth0", "address add 2001:db8::1/64 dev eth0 nodad",
	} {
		IP(t, space, command)
	}
	return space
}

// IP runs iproute2 in a namespace, as a witness that shares no code with ours. It returns the output's words, one space apart.
func IP(t testing.TB, space *namespace.Namespace, arguments string) string {
	t.Helper()
	command := exec.Command(testenv.Program(t, "ip"), strings.Fields(arguments)...)
	var output []byte
	if err := space.Do(func() (err error) { output, err = command.CombinedOutput(); return err }); err != nil {
		t.Fatalf("ip %s: %v: %s", arguments, err, output)
	}
	return strings.Join(strings.Fields(strings.ReplaceAll(string(output), "linkdown", "")), " ")
}
