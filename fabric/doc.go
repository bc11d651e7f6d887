// Package fabric is the vocabulary that every other package shares: units,
// topologies, jobs, demands, snapshots, settings and changes.
//
// Nodes, hosts and links are dense indices into a [Topology]. Names appear only
// where a person or a device is addressed.
package fabric
