package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/agent"
	"github.com/autopilot/autopilot/internal/agent/affinity"
	"github.com/autopilot/autopilot/internal/config"
	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/internal/gnmidial"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/yamlfile"
)

const agentTimeout = 20 * time.Second

// agentFlags say how to reach an agent.
type agentFlags struct {
	*console
	address, ca, cert, key string
}

func (a *agentFlags) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&a.address, "agent", "", "the `address` of the agent on the functions' host")
	flags.StringVar(&a.ca, "ca-file", "", "for TLS, the `file` of the authority that signed the agent's certificate")
	flags.StringVar(&a.cert, "cert-file", "", "for TLS, the `file` of our certificate")
	flags.StringVar(&a.key, "key-file", "", "for TLS, the `file` of our key")
}

func (a *agentFlags) withAgent(ctx context.Context, do func(context.Context, gnmi.GNMIClient) error) error {
	if _, _, err := net.SplitHostPort(a.address); err != nil {
		return input.Flag("--agent").Errorf("%.80q is not an address; give a host and a port, like 127.0.0.1:9339", a.address)
	}
	device := fabric.Device{Address: a.address}
	if a.ca+a.cert+a.key != "" {
		if a.ca == "" || a.cert == "" || a.key == "" {
			return input.Place{}.Errorf("mutual TLS needs --ca-file, --cert-file and --key-file; give all three")
		}
		at := func(flag, path string) yamlfile.At[string] {
			return yamlfile.At[string]{Value: path, Place: input.Flag(flag)}
		}
		security, err := (&config.ServerTLS{Place: input.Flag("--cert-file"), CA: at("--ca-file", a.ca), Cert: at("--cert-file", a.cert), Key: at("--key-file", a.key)}).Build()
		if err != nil {
			return err
		}
		security.RootCAs, device.TLS = security.ClientCAs, security // a client trusts the authority for servers
	}
	conn, err := gnmidial.Open(device)
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, agentTimeout)
	defer cancel()
	return do(ctx, gnmi.NewGNMIClient(conn))
}

// failure keeps what an agent says from steering the terminal.
func (a *agentFlags) failure(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(printable(fmt.Sprintf("%s: %v", a.address, err)))
}

type undoFile struct {
	Version   yamlfile.At[int] `yaml:"version"`
	Processes []agent.Pin      `yaml:"processes"`
}

// apply stores the former CPUs before it changes any.
func (f *colocateFlags) apply(ctx context.Context, path string, cores []coreOutput) error {
	if short := shortagesOf(cores); short != "" && !f.force {
		return input.Place{File: path}.Errorf("nothing was pinned, since %s; list more CPUs, or add --force", short)
	}
	if f.undo == "" {
		return input.Flag("--undo").Errorf("the name is empty; give a new file for the former CPUs")
	}
	var pins []agent.Pin
	for _, core := range cores {
		for _, name := range core.Functions {
			pins = append(pins, agent.Pin{Name: name, CPUs: strconv.Itoa(core.CPU)})
		}
	}
	return f.withAgent(ctx, func(ctx context.Context, client gnmi.GNMIClient) error {
		before, err := agent.ReadPins(ctx, client, pins)
		if err != nil {
			return f.failure(err)
		}
		if err := writeUndo(f.undo, before); err != nil {
			return err
		}
		if err = agent.WritePins(ctx, client, pins); err == nil {
			return nil
		}
		if now, _ := agent.ReadPins(ctx, client, pins); slices.Equal(now, before) {
			_ = os.Remove(f.undo) // there is nothing to undo, and it would stand in the way of the next try
			return f.failure(err)
		}
		return f.failure(fmt.Errorf("%w. The former CPUs are in %s", err, f.undo))
	})
}

func writeUndo(path string, pins []agent.Pin) error {
	text, err := yamlfile.Encode(undoFile{yamlfile.Of(1), pins})
	if err != nil {
		return err
	}
	file, err := createOutput(path)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Sync(), file.Close())
}

func readUndo(path string) ([]agent.Pin, error) {
	text, err := input.Read(path, input.Place{}, input.MaxDocumentBytes)
	if err != nil {
		return nil, err
	}
	var undo undoFile
	top := input.Place{File: path, Line: 1}
	if err := yamlfile.Decode(path, text, &undo); err != nil {
		return nil, err
	}
	if len(undo.Processes) == 0 {
		err = top.Errorf("it lists no `processes`; give the file that --undo wrote")
	}
	for i, pin := range undo.Processes {
		cpus, isList := affinity.Parse(pin.CPUs)
		if undo.Processes[i].CPUs = affinity.Format(cpus); !isList {
			err = input.Place{File: path}.Errorf("%.40q has the cpus %.40q; give a list like 0-3,8", pin.Name, pin.CPUs)
		}
	}
	return undo.Processes, cmp.Or(yamlfile.CheckVersion(undo.Version, top, "undo file"), err)
}

type restoreOutput struct {
	Processes []agent.Pin `json:"processes"`
}

func restoreCommand(c *console) *cobra.Command {
	a := &agentFlags{console: c}
	command := &cobra.Command{
		Use:     "restore UNDO --agent ADDRESS",
		Short:   "Give processes the CPUs that they had before they were pinned",
		Example: "  autopilot colocate restore undo.yaml --agent 127.0.0.1:9339",
		Args:    oneFile("undo"),
		RunE: c.action(func(ctx context.Context, args []string) error {
			pins, err := readUndo(args[0])
			if err != nil {
				return err
			}
			err = a.withAgent(ctx, func(ctx context.Context, client gnmi.GNMIClient) error {
				if _, err := agent.ReadPins(ctx, client, pins); err != nil {
					return a.failure(err)
				}
				return a.failure(agent.WritePins(ctx, client, pins))
			})
			if err != nil {
				return err
			}
			if c.asJSON {
				return printJSON(c, restoreOutput{pins})
			}
			c.say("Restored the CPUs of %s.\n", english.Count(len(pins), "process"))
			return nil
		}),
	}
	a.addFlags(command.Flags())
	_ = command.MarkFlagRequired("agent") // it exists
	return command
}
