// Package namespace makes network namespaces that have no name. Only file descriptors
// and sockets hold one, so the kernel removes it when the process ends, however it ends.
package namespace
