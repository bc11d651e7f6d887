// Figures measures everything in docs/figures.md, by running the commands that stand on that page.
//
//	go run ./internal/manual/figures [-list] [-o FOLDER] [SECTION]...
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/autopilot/autopilot/internal/manual"
)

const pageName = "docs/figures.md"

func main() { os.Exit(run()) }

func run() (status int) {
	list := flag.Bool("list", false, "list the commands and the time to allow for them, and run nothing")
	folder := flag.String("o", "measured", "the `folder` for each command's output and for summary.txt")
	flag.Usage = func() {
		_, _ = fmt.Fprintf(flag.CommandLine.Output(), "Usage: go run ./internal/manual/figures [-list] [-o FOLDER] [SECTION]...\nA SECTION is any part of a heading of %s. Without one, all are measured.\n", pageName)
		flag.PrintDefaults()
	}
	flag.Parse()

	page, err := manual.ReadPage(".", pageName)
	if err != nil {
		return fail(2, fmt.Errorf("%w; run this in the top folder of the checkout", err))
	}
	chosen, err := choose(measurements(page), flag.Args())
	if err != nil {
		return fail(2, err)
	}
	if *list {
		printList(os.Stdout, chosen)
		return 0
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := measureAll(ctx, os.Stdout, *folder, chosen); err != nil {
		return fail(1, err)
	}
	return 0
}

func fail(status int, err error) int {
	fmt.Fprintln(os.Stderr, "figures:", err)
	return status
}
