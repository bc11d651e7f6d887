// Package compat holds only tests: that all which users stored with an earlier release still opens whole.
//
// testdata/v1 has a file of every format, as the first release wrote or read it. Those files are frozen. When a test
// here fails, users' files would fail too, so the reader is what must change. docs/formats.md says how.
package compat
