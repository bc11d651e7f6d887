// Package e2e has no code. Its tests run the lab and the daemon together, through the real protocols on loopback.
package e2e
