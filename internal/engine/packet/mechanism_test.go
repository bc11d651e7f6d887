package packet

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/engine"
	"github.com/autopilot/autopilot/internal/engine/carriertest"
	"github.com/autopilot/autopilot/internal/testenv"
)

// Wire times at 100 Gbit/s, in microseconds.
const (
	byteUS   = 8e-5
	packetUS = 1048 * byteUS
	ackUS    = 60 * byteUS
)

// star puts hosts a, b and c on one switch. Links 0, 2 and 4 lead to it.
func star(t *testing.T, delay, flows, roce string) *carriertest.Run {
	t.Helper()
	return carriertest.Prepare(testenv.Scenario(t, fmt.Sprintf(`
topology:
  hosts: [a, b, c]
  switches: [s]
  links: [{a: a, b: s, rate: 100G, delay: %s}, {a: b, b: s, rate: 100G, delay: %[1]s}, {a: c, b: s, rate: 100G, delay: %[1]s}]
flows: [%s]
roce: {packet: {payload: 1000B, header: 48B, ack: 60B}, %s}
`, delay, flows, roce)))
}

const incast = "{src: a, dst: c, size: 2MB}, {src: b, dst: c, size: 2MB}"

func TestLoneFlowTakesItsClosedForm(t *testing.T) {
	const roundTripUS = 2*packetUS + 2*ackUS + 4
	for _, c := range []struct {
		name, delay, flow, roce string
		wantUS                  float64
	}{
		{"full packets", "1us", "size: 10MB", "", 10001*packetUS + 2*ackUS + 4},
		{"no delay", "0us", "size: 1MB", "", 1001*packetUS + 2*ackUS},
		{"one byte", "1us", "size: 1B", "", 2*49*byteUS + 2*ackUS + 4},
		{"a short last packet", "1us", "size: 3500B", "", 4*packetUS + 548*byteUS + 2*ackUS + 4},
		{"after ten hours", "1us", "size: 1MB, start: 10h", "", 1001*packetUS + 2*ackUS + 4},
		{"a window of one packet", "1us", "size: 100kB", "window: {size: 1B}", 100 * roundTripUS},
		{"a window of four", "1us", "size: 100kB", "window: {size: 4kB, scales_with_rate: true}", 25*roundTripUS + 3*packetUS},
	} {
		got := star(t, c.delay, "{src: a, dst: b, "+c.flow+"}", c.roce).Play(New, 1).FCTUS[0]
		if math.Abs(got-c.wantUS) > 2e-5 { // a float64 tells seconds apart to 7 ps after ten hours
			t.Errorf("%s: the flow took %.6f us; want %.6f", c.name, got, c.wantUS)
		}
	}
}

func TestQueueOfTwoSendersWithoutControl(t *testing.T) {
	result := star(t, "1us", incast, "switch_buffer: 100MB, congestion_control: {none: {}}").Play(New, 1)
	// The queue gains a packet in each of 2000 packet times, and then loses one in each.
	got, wantArea := result.Carrier.Ports()[5], 2000*2000*1048*packetUS/1e6
	if math.Abs(got.QueueByteSeconds/wantArea-1) > 1e-9 || math.Abs(got.PeakQueueBytes-2000*1048) > 1048 || got.Marked+result.Pauses != 0 {
		t.Errorf("the totals are %+v; want an integral of %v, a peak of 2000 packets, and no marks or pauses", got, wantArea)
	}
}

func TestMarksWithoutDCQCNSlowNobody(t *testing.T) {
	const ecn = "ecn: [{port_rate: 100G, kmin: 0, kmax: 2096kB, pmax: 0.5}]"
	result := star(t, "1us", incast, "switch_buffer: 100MB, congestion_control: {none: {}}, "+ecn).Play(New, 1)
	// The queue sweeps the whole ramp evenly, so a quarter of the 4000 packets are marked.
	if marked := result.Carrier.Ports()[5].Marked; math.Abs(marked-1000) > 100 {
		t.Errorf("%v packets were marked; want about 1000", marked)
	}
	if want := 4001*packetUS + 2*ackUS + 4; math.Abs(result.MakespanUS-want) > 1e-6 {
		t.Errorf("the flows took %v us; want %v", result.MakespanUS, want)
	}
}

func TestCNPIntervalSpacesTheCuts(t *testing.T) {
	// Every packet is marked from about 4 us on and alpha stays at 1, so each cut halves the rate.
	for interval, want := range map[string]fabric.BitRate{"0us": 100e9 / 16, "10us": 100e9 / 4, "50us": 100e9 / 2} {
		run := star(t, "1us", incast, "ecn: [{port_rate: 100G, kmin: 0, kmax: 0, pmax: 1}], "+
			"congestion_control: {dcqcn: {alpha_interval: 1s, cnp_interval: "+interval+"}}")
		c := New(run.Setup)
		c.Send(0, run.Messages[0])
		c.Send(1, run.Messages[1])
		if c.Advance(22e-6); c.Rate(0) != want {
			t.Errorf("with an interval of %s the rate is %v; want %v", interval, c.Rate(0), want)
		}
	}
}

func TestWindowShrinksOnlyIfItScales(t *testing.T) {
	c, f := &carrier{window: fabric.Window{Size: 8000}}, &flow{sender: newSender(100e9), inFlight: 2000}
	f.rate = 25e9
	fixed := c.windowOpen(f)
	if c.window.ScalesWithRate = true; !fixed || c.windowOpen(f) {
		t.Errorf("a quarter full at a quarter of the rate, a fixed window is open: %v, and a scaled one: %v", fixed, c.windowOpen(f))
	}
}

func TestPausesHoldTheQueueAndLoseNoTime(t *testing.T) {
	run := star(t, "1us", incast, "switch_buffer: 1MB, congestion_control: {none: {}}")
	result := run.Play(New, 1)
	// Each of two ports holds u = (S - 2u)/8, its reserve, and at most its headroom.
	const setAside = 3*12500 + 4096
	const least = 2 * (1e6 - 3*setAside) / 10
	ports := result.Carrier.Ports()
	if peak := ports[5].PeakQueueBytes; peak < least || peak > least+2*setAside {
		t.Errorf("the queue peaked at %v; want %v to %v", peak, least, least+2*setAside)
	}
	if part := 1e6 * float64(ports[0].Paused) / result.MakespanUS; math.Abs(part-0.475) > 0.025 {
		t.Errorf("a sender was paused for %v of the time; want just under half", part)
	}
	if want := 4001*packetUS + 2*ackUS + 4; math.Abs(result.MakespanUS-want) > 1e-6 {
		t.Errorf("the flows took %v us; want %v", result.MakespanUS, want)
	}
}

func TestBufferTooSmallIsReportedAndStillRuns(t *testing.T) {
	if err := Check(star(t, "1us", incast, "switch_buffer: 124789B").Setup); err != nil {
		t.Errorf("a buffer with one byte to share was refused: %v", err)
	}
	for _, buffer := range []string{"124788B", "10kB"} {
		run := star(t, "1us", incast, "switch_buffer: "+buffer)
		if err := Check(run.Setup); err == nil || !strings.HasPrefix(err.Error(), `switch "s" needs 124788B`) || !strings.Contains(err.Error(), "; raise switch_buffer") {
			t.Errorf("with %s, Check said %v; want the switch, its need and the remedy", buffer, err)
		}
		carriertest.CheckPhysics(t, run, run.Play(New, 1), 0)
	}
}

func TestShortMessagesAreSprayedByWeight(t *testing.T) {
	run := carriertest.Prepare(testenv.Scenario(t, `
topology:
  hosts: [a, b]
  switches: [s]
  links: [{a: a, b: b, rate: 100G}, {a: a, b: s, rate: 100G}, {a: s, b: b, rate: 100G}, {a: s, b: b, rate: 100G}, {a: s, b: b, rate: 100G}]
flows: [{src: a, dst: b, size: 1B}]
`))
	c, message := New(run.Setup), engine.Message{Bytes: 1, Paths: []fabric.Path{
		{Links: []fabric.LinkID{0}, Weight: 2}, {Links: []fabric.LinkID{2, 4}, Weight: 1},
		{Links: []fabric.LinkID{2, 6}, Weight: 0}, {Links: []fabric.LinkID{2, 8}, Weight: 5},
	}}
	const count = 4000
	for range count {
		c.Send(0, message)
		c.Advance(engine.Never)
	}
	for link, want := range map[int]float64{0: 2.0 / 8, 4: 1.0 / 8, 6: 0, 8: 5.0 / 8} {
		if got := c.Ports()[link].DataBytes / run.Setup.RoCE.Packet.WireBytes(1) / count; math.Abs(got-want) > 0.15*want {
			t.Errorf("link %d carried %v of the messages; want %v", link, got, want)
		}
	}
}

func TestDeadlockIsFoundWhileOtherTrafficMoves(t *testing.T) {
	run, ring := carriertest.RingRun(t)
	run.Messages[len(ring)].Bytes = 1e12
	c := New(run.Setup)
	for id, message := range run.Messages {
		c.Send(int32(id), message)
	}
	c.Advance(20e-3)
	if c.Deadlock() == nil || !slices.Equal(c.Deadlock().Cycle, ring) || c.Rate(int32(len(ring))) == 0 {
		t.Fatalf("the deadlock is %+v; want the cycle %v while the last flow runs", c.Deadlock(), ring)
	}
	alone := New(run.Setup)
	if playAll(alone, run.Messages[:len(ring)]); alone.Deadlock() == nil || alone.Deadlock().At != c.Deadlock().At {
		t.Errorf("the ring alone has the deadlock %+v; want %+v", alone.Deadlock(), c.Deadlock())
	}
}

// A ring that pauses heavily may or may not lock, and a deadlock must be reported exactly when it does.
func TestDeadlockIsReportedOnlyIfFlowsAreStuck(t *testing.T) {
	outcomes := map[bool]int{}
	for size := fabric.Bytes(100e3); size < 1e6; size += 25e3 {
		run, ring := carriertest.RingRun(t)
		for id := range run.Messages {
			run.Messages[id].Bytes = size + fabric.Bytes(id)*7777
		}
		c := New(run.Setup).(*carrier)
		for id := range ring {
			c.Send(int32(id), run.Messages[id])
		}
		for now := fabric.Seconds(0); !c.agenda.idle(); {
			now, _ = c.Advance(now + 50e-9)
			c.searchForDeadlock()
		}
		if outcomes[c.underWay()]++; c.underWay() != (c.Deadlock() != nil) {
			t.Errorf("with %v, flows are stuck: %v, but the deadlock is %+v", size, c.underWay(), c.Deadlock())
		}
	}
	if len(outcomes) != 2 {
		t.Errorf("the outcomes were %v; want some of each", outcomes)
	}
}
