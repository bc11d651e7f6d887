package sflow

import (
	"bytes"
	"math"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/sflow/sflowtest"
	"github.com/autopilot/autopilot/internal/testenv"
)

type packets = sflowtest.Sample

var (
	ip     = netip.MustParseAddr
	start  = time.Unix(1e9, 0)
	sender = ip("127.0.0.1")
	// aToB stands for 8 Mbit.
	aToB = packets{Src: ip("10.1.1.7"), Dst: ip("10.1.2.7"), FrameBytes: 1000, OneIn: 1000}
)

// The NICs a to d are nodes 0 to 3. The switch's prefix holds a's, which holds b's.
func testTopology(t testing.TB) *fabric.Topology {
	topology := &fabric.Topology{}
	for i, prefix := range []string{"10.1.0.0/16", "10.1.2.0/24", "2001:db8:1::/48", "2001:db8:2::/48"} {
		if _, err := topology.AddHost(string(rune('a'+i)), 1, 1); err != nil {
			t.Fatal(err)
		}
		topology.Nodes[i].Prefix = netip.MustParsePrefix(prefix)
	}
	leaf, _ := topology.AddSwitch("leaf")
	topology.Nodes[leaf].Prefix = netip.MustParsePrefix("10.0.0.0/8")
	if _, err := topology.Connect(fabric.Link{From: 2, To: leaf, Rate: 1e9, Address: ip("10.1.9.1")}, fabric.Link{Address: ip("10.1.9.0")}); err != nil {
		t.Fatal(err)
	}
	return topology
}

func changed(change func(*packets)) packets {
	s := aToB
	change(&s)
	return s
}

func TestSamplesOfEveryForm(t *testing.T) {
	ipv6 := func(s *packets) { s.Src, s.Dst = ip("2001:db8:1::5"), ip("2001:db8:2::5") }
	for name, c := range map[string]struct {
		change   func(*packets)
		src, dst fabric.NodeID
		cause    Cause
	}{
		"plain":              {func(*packets) {}, 0, 1, ""},
		"expanded, two tags": {func(s *packets) { s.Expanded, s.In, s.VLANs = true, 1<<31, []uint16{5, 6} }, 0, 1, ""},
		"IPv4 record":        {func(s *packets) { s.NoHeader = true }, 0, 1, ""},
		"IPv6":               {ipv6, 2, 3, ""},
		"IPv6 record":        {func(s *packets) { ipv6(s); s.NoHeader = true }, 2, 3, ""},
		"a NIC's port":       {func(s *packets) { s.Src = ip("10.1.9.1") }, 2, 1, ""},
		"a switch's port":    {func(s *packets) { s.Src = ip("10.1.9.0") }, 0, 0, NotNICs},
		"a stranger":         {func(s *packets) { s.Dst = ip("192.0.2.1") }, 0, 0, NotNICs},
		"one NIC":            {func(s *packets) { s.Dst = ip("10.1.1.8") }, 0, 0, NotNICs},
		"discarded":          {func(s *packets) { s.Discarded = true }, 0, 0, Discarded},
		"no sampling rate":   {func(s *packets) { s.OneIn = 0 }, 0, 0, Malformed},
		"absurd length":      {func(s *packets) { s.FrameBytes = 1 << 30 }, 0, 0, Malformed},
	} {
		table := newTable(testTopology(t), 10*time.Second)
		table.Add(start, sender, new(sflowtest.Agent).Datagram(changed(c.change)))
		want, rejected := []Talker{{fabric.Pair{Src: c.src, Dst: c.dst}, 4e6, 1}}, map[Cause]uint64{}
		if c.cause != "" {
			want, rejected[c.cause] = nil, 1
		}
		if got := table.Talkers(start.Add(2 * time.Second)); !slices.Equal(got, want) || !cmp.Equal(table.Stats().Rejected, rejected) {
			t.Errorf("%s gives %v and %+v", name, got, table.Stats())
		}
	}
}

func TestARPIsNotIP(t *testing.T) {
	datagram := bytes.Replace(new(sflowtest.Agent).Datagram(aToB), []byte{0x08, 0x00, 0x45}, []byte{0x08, 0x06, 0x45}, 1)
	table := newTable(testTopology(t), time.Second)
	if table.Add(start, sender, datagram); table.Stats().Rejected[NotIP] != 1 {
		t.Errorf("%+v", table.Stats())
	}
}

func TestAPacketCountsOnce(t *testing.T) {
	// Each place samples its share of 1,000,000 packets, independently.
	type place struct {
		agent, ttl, nextHop byte
		port                uint32
		egress              bool
		share               float64
	}
	for name, places := range map[string][]place{
		"every switch, both directions": {{1, 64, 1, 1, false, 1}, {1, 64, 1, 1, true, .5}, {1, 64, 1, 2, true, .5}, {2, 63, 2, 1, false, .5}, {3, 63, 3, 1, false, .5}, {4, 62, 4, 1, false, .5}, {4, 62, 4, 2, false, .5}},
		"egress after the rewrite":      {{1, 64, 1, 1, false, 1}, {1, 63, 2, 1, true, 1}, {2, 63, 2, 1, false, 1}},
		"only the spines":               {{2, 63, 2, 1, false, .7}, {3, 63, 3, 1, false, .3}},
		"one spine of two, and a leaf":  {{2, 63, 2, 1, false, .5}, {4, 62, 4, 1, false, 1}},
		"two planes":                    {{1, 64, 1, 1, false, .5}, {2, 64, 2, 1, false, .5}, {3, 63, 3, 1, false, .5}, {4, 63, 4, 1, false, .5}},
		"bridged":                       {{1, 64, 1, 1, false, 1}, {2, 64, 1, 1, false, .5}, {3, 64, 1, 1, false, .5}, {4, 64, 1, 1, false, .5}, {4, 64, 1, 2, false, .5}},
	} {
		table, random := newTable(testTopology(t), 10*time.Second), rand.New(rand.NewPCG(1, 2))
		var agents [5]sflowtest.Agent
		for _, p := range places {
			agents[p.agent].Address = netip.AddrFrom4([4]byte{192, 0, 2, p.agent})
			s := changed(func(s *packets) {
				s.TTL, s.NextHop, s.Egress, s.In, s.Out = p.ttl, p.nextHop, p.egress, p.port, p.port+10
			})
			for at := random.ExpFloat64(); at < 1000*p.share; at += random.ExpFloat64() {
				table.Add(start, sender, agents[p.agent].Datagram(s))
			}
		}
		talker := table.Talkers(start.Add(time.Second))[0]
		testenv.Near(t, name, talker.Rate, 8e9, 0.1)
		testenv.Near(t, name+": samples", float64(talker.Samples), 1000, 0.1)
	}
}

func TestManySamplesOutweighALuckyOne(t *testing.T) {
	table := newTable(testTopology(t), 10*time.Second)
	table.Add(start, sender, new(sflowtest.Agent).Datagram(slices.Repeat([]packets{aToB}, 100)...))
	table.Add(start, ip("127.0.0.2"), new(sflowtest.Agent).Datagram(changed(func(s *packets) { s.OneIn = 200_000 })))
	testenv.Near(t, "the rate", table.Talkers(start.Add(time.Second))[0].Rate, 8e8, 0)
}

func TestTheWindowSlides(t *testing.T) {
	table, agent, now := newTable(testTopology(t), 10*time.Second), &sflowtest.Agent{}, start
	table.Talkers(now)
	for tick := range 305 {
		table.Add(now, sender, agent.Datagram(aToB))
		if now = now.Add(100 * time.Millisecond); tick >= 10 {
			testenv.Near(t, "a steady rate", table.Talkers(now)[0].Rate, 8e7, 1e-9)
		}
	}
	testenv.Near(t, "the rate when time goes back", table.Talkers(start.Add(-time.Hour))[0].Rate, 8e7, 1e-9)
	testenv.Near(t, "the rate 5s after the end", table.Talkers(now.Add(5 * time.Second))[0].Rate, 8e7*4.5/9.5, 1e-9)
	if talkers := table.Talkers(now.Add(10 * time.Second)); len(talkers) > 0 {
		t.Errorf("a window after the end there are %v", talkers)
	}
}

func TestSequenceNumbers(t *testing.T) {
	const day = 86_400_000
	for name, c := range map[string]struct {
		numbersAndUptimes                   [][2]uint32
		lost, restarts, duplicates, tooLate uint64
	}{
		"gap":               {[][2]uint32{{1, 0}, {200, 9}}, 198, 0, 0, 0},
		"reordered":         {[][2]uint32{{2, 2}, {1, 1}, {5, 5}, {3, 3}, {3, 3}, {5, 5}}, 1, 0, 2, 0},
		"both wrap":         {[][2]uint32{{math.MaxUint32, math.MaxUint32}, {1, 5}}, 1, 0, 0, 0},
		"straggler":         {[][2]uint32{{500, day}, {400, day - 1000}, {501, day}}, 0, 0, 0, 1},
		"reboot":            {[][2]uint32{{500, day}, {1, 1000}, {2, 2000}}, 0, 1, 0, 0},
		"early reboot":      {[][2]uint32{{1, 1000}, {2, 2000}, {1, 1001}, {2, 2000}}, 0, 1, 0, 0},
		"only sFlow starts": {[][2]uint32{{500, day}, {1, day + 5}, {2, day + 6}}, 0, 1, 0, 0},
	} {
		table := newTable(testTopology(t), time.Second)
		for _, next := range c.numbersAndUptimes {
			table.Add(start, sender, (&sflowtest.Agent{Sequence: next[0] - 1, UptimeMillis: next[1]}).Datagram(aToB))
		}
		got := table.Stats()
		if got.Lost != c.lost || got.Restarts != c.restarts || got.Rejected[Duplicate] != c.duplicates || got.Rejected[TooLate] != c.tooLate ||
			got.Samples != got.Datagrams-c.duplicates-c.tooLate {
			t.Errorf("%s gives %+v", name, got)
		}
	}
}

func TestDamageCostsOnlyWhatFollowsIt(t *testing.T) {
	whole := (&sflowtest.Agent{Address: ip("2001:db8::1")}).Datagram(aToB, aToB)
	const preambleBytes = 40
	for length := range whole {
		table := newTable(testTopology(t), time.Second)
		table.Add(start, sender, whole[:length])
		got, want := table.Stats(), max(length-preambleBytes, 0)/((len(whole)-preambleBytes)/2)
		if got.Samples != uint64(want) || got.Rejected[Malformed]+got.Rejected[NotVersion5] != 1 {
			t.Errorf("the first %d bytes give %+v", length, got)
		}
	}
	whole[preambleBytes+1] = 9 // a vendor's own sample
	table := newTable(testTopology(t), time.Second)
	if table.Add(start, sender, whole); table.Stats().Samples != 1 || len(table.Stats().Rejected) > 0 {
		t.Errorf("an unknown sample gives %+v", table.Stats())
	}
}

func TestMemoryIsBounded(t *testing.T) {
	table := newTable(testTopology(t), time.Second)
	var samples []packets
	for hop := range byte(5) {
		samples = append(samples, changed(func(s *packets) { s.NextHop = hop }))
	}
	for i := range maxAgents + 3 {
		table.Add(start, sender, (&sflowtest.Agent{Address: netip.AddrFrom4([4]byte{198, 18, byte(i >> 8), byte(i)})}).Datagram(samples...))
	}
	if diff := cmp.Diff(map[Cause]uint64{TooManyAgents: 3, TooManyPairs: 5*maxAgents - maxSlotViews}, table.Stats().Rejected); diff != "" {
		t.Error(diff)
	}
	if table.Add(start.Add(time.Hour), sender, new(sflowtest.Agent).Datagram(aToB)); table.Stats().Agents != 1 || table.Stats().Samples != maxSlotViews+1 {
		t.Errorf("an hour later: %+v", table.Stats())
	}
}

func FuzzAdd(f *testing.F) {
	agent := &sflowtest.Agent{Address: sender}
	f.Add(agent.Datagram(aToB), agent.Datagram(changed(func(s *packets) { s.Expanded, s.VLANs = true, []uint16{1} })))
	ipv6 := changed(func(s *packets) { s.Src, s.Dst = ip("2001:db8:1::5"), ip("2001:db8:2::5") })
	f.Add(agent.Datagram(ipv6), agent.Datagram(changed(func(s *packets) { s.NoHeader = true })))
	topology := testTopology(f)
	f.Fuzz(func(t *testing.T, first, second []byte) {
		table := newTable(topology, time.Second)
		for _, datagram := range [][]byte{first, second, first} {
			table.Add(start, sender, datagram)
		}
		for _, talker := range table.Talkers(start) {
			if !(talker.Rate > 0) || math.IsInf(float64(talker.Rate), 0) || talker.Samples < 1 || uint64(talker.Samples) > table.Stats().Samples {
				t.Fatalf("%+v from %+v", talker, table.Stats())
			}
		}
		if table.Stats().Lost > 2*maxGapDatagrams {
			t.Fatalf("%+v", table.Stats())
		}
	})
}
