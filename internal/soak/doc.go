// Package soak holds the tests and benchmarks in which all policies steer one cluster together, while jobs arrive and links fail.
package soak
