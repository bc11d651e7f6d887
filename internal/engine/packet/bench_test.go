package packet

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/engine"
	"github.com/autopilot/autopilot/internal/engine/carriertest"
)

func BenchmarkReferences(b *testing.B) { carriertest.BenchmarkReferences(b, New) }

// leafSpine makes a full-rate fabric with 16 hosts a leaf, and eight messages from each host to others at random.
func leafSpine(t testing.TB, hosts int) (engine.Setup, []engine.Message) {
	const width = 16
	topology, random := &fabric.Topology{}, rand.New(rand.NewPCG(1, 1))
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	connect := func(from, to fabric.NodeID) fabric.LinkID {
		link, err := topology.Connect(fabric.Link{From: from, To: to, Rate: 100e9, Delay: 1e-6}, fabric.Link{})
		must(err)
		return link
	}
	for i := range width + hosts/width { // spines, then leaves
		_, err := topology.AddSwitch(fmt.Sprint("s", i))
		must(err)
	}
	var access, uplinks []fabric.LinkID
	for i := range hosts {
		host, err := topology.AddHost(fmt.Sprint("h", i), 1, 1)
		must(err)
		leaf := fabric.NodeID(width + i/width)
		access = append(access, connect(topology.Hosts[host].NICs[0], leaf))
		uplinks = append(uplinks, connect(leaf, fabric.NodeID(i%width)))
	}
	messages := make([]engine.Message, 8*hosts)
	for i := range messages {
		src, spine := i%hosts, random.IntN(width)
		dst := (src + width + random.IntN(hosts-2*width)) % hosts
		links := []fabric.LinkID{access[src], uplinks[src/width*width+spine], uplinks[dst/width*width+spine].Reverse(), access[dst].Reverse()}
		messages[i] = engine.Message{Bytes: 128 << 10, Paths: []fabric.Path{{Links: links, Weight: 1}}}
	}
	return engine.Setup{Topology: topology, Capacity: topology.Capacities(), RoCE: fabric.DefaultRoCE()}, messages
}

// playAll sends all the messages at once and runs until they have finished or cannot.
func playAll(c engine.Carrier, messages []engine.Message) {
	for id, message := range messages {
		c.Send(int32(id), message)
	}
	for now := fabric.Seconds(0); now < engine.Never; {
		now, _ = c.Advance(engine.Never)
	}
}

func liveBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkScale shows how cost grows with the fabric. A hop is one data packet over one link,
// with its acknowledgement, and a message's memory includes its packets at their most numerous.
func BenchmarkScale(b *testing.B) {
	for _, hosts := range []int{64, 512, 4096} {
		b.Run(fmt.Sprint(hosts, "hosts"), func(b *testing.B) {
			setup, messages := leafSpine(b, hosts)
			for b.Loop() {
				playAll(New(setup), messages)
			}
			before, c := liveBytes(), New(setup)
			idle := liveBytes()
			playAll(c, messages)
			b.ReportMetric((liveBytes()-idle)/float64(len(messages)), "B/message")
			b.ReportMetric((idle-before)/float64(len(setup.Capacity)), "B/port")
			hops := 0.0
			for _, port := range c.Ports() {
				hops += port.DataBytes / float64(setup.RoCE.Packet.Payload+setup.RoCE.Packet.Header)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/hops, "ns/hop")
			runtime.KeepAlive(messages)
		})
	}
}
