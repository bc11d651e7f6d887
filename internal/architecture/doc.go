// Package architecture has no code. Its tests hold the repository to its import order and to the listing of its exported API.
package architecture
