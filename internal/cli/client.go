package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/daemon"
	"github.com/autopilot/autopilot/internal/input"
)

const (
	daemonTimeout = 30 * time.Second
	pollInterval  = 50 * time.Millisecond
	// defaultWait is longer than most switches take to answer a write and its two reads.
	defaultWait   = 20 * time.Second
	tokenVariable = "AUTOPILOT_TOKEN"
)

// A client calls a running daemon's API.
type client struct {
	url   string
	state string        // the folder with its token
	wait  time.Duration // for the daemon to be free, and then for the switches
}

func (c *client) addFlags(flags *pflag.FlagSet, waitUsage string) {
	c.wait = defaultWait
	flags.StringVar(&c.url, "daemon", "http://"+defaultListen, "the daemon's `URL`")
	flags.Var(&checkedFlag{kind: "time", text: defaultWait.String(), set: func(text string) error {
		var wait fabric.Seconds
		err := wait.UnmarshalText([]byte(text))
		c.wait = wait.Duration()
		return err
	}}, "wait", waitUsage)
}

// A busyError is a refusal that will soon pass.
type busyError struct{ error }

// call returns the body of a successful answer, and waits for a daemon that is busy. With a body to send, it is a POST, which needs the token.
func (c *client) call(ctx context.Context, route string, body []byte) (answer []byte, err error) {
	_, _ = poll(ctx, c.wait, func() (bool, error) {
		answer, err = c.callOnce(ctx, route, body)
		_, busy := errors.AsType[busyError](err)
		return !busy, nil
	})
	return answer, err
}

// poll asks at least once, and until the time is up.
func poll(ctx context.Context, wait time.Duration, ask func() (done bool, err error)) (bool, error) {
	for deadline := time.Now().Add(wait); ; time.Sleep(pollInterval) {
		if done, err := ask(); done || err != nil || time.Now().After(deadline) || ctx.Err() != nil {
			return done, err
		}
	}
}

func (c *client) callOnce(ctx context.Context, route string, body []byte) ([]byte, error) {
	const remedy = "give the address that `autopilot run` listens on"
	place, base, method := input.Place{File: c.url}, strings.TrimRight(c.url, "/"), http.MethodGet
	if !strings.Contains(base, "://") {
		base = "http://" + base
	}
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, base+"/api/v1/"+route, bytes.NewReader(body))
	if err != nil {
		return nil, place.Errorf("this is not a URL; %s", remedy)
	}
	if token, err := c.token(); err == nil {
		request.Header.Set("Authorization", "Bearer "+token)
	} else if body != nil { // reading may need none
		return nil, err
	}
	response, err := (&http.Client{Timeout: daemonTimeout}).Do(request)
	if err != nil {
		return nil, place.Errorf("no daemon answers (%v); %s", errors.Unwrap(err), remedy)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, input.MaxTableBytes))
	var refusal daemon.APIError
	switch {
	case response.StatusCode == http.StatusOK:
		return answer, err
	case json.Unmarshal(answer, &refusal) != nil || refusal.Error == "":
		return nil, place.Errorf("it answers with status %d, and not as a daemon does; %s", response.StatusCode, remedy)
	case response.StatusCode == http.StatusUnauthorized && body == nil:
		return nil, place.Errorf("reading from another host needs a token; set %s to the `viewer-token` of the daemon's folder", tokenVariable)
	case response.StatusCode == http.StatusUnauthorized:
		return nil, place.Errorf("the daemon does not accept the token; give its folder as --state, or set %s", tokenVariable)
	case response.Header.Get("Retry-After") != "":
		return nil, busyError{fmt.Errorf("%s; %s", refusal.Error, refusal.Remedy)}
	case response.StatusCode == http.StatusBadRequest:
		return nil, input.Place{}.Errorf("%s; %s", refusal.Error, refusal.Remedy)
	}
	return nil, fmt.Errorf("%s; %s", refusal.Error, cmp.Or(refusal.Remedy, "nothing was changed"))
}

func (c *client) token() (string, error) {
	if token := os.Getenv(tokenVariable); token != "" {
		return token, nil
	}
	if c.state == "" {
		return "", input.Flag("--state").Errorf("there is no token; give the daemon's folder, or set %s", tokenVariable)
	}
	path := filepath.Join(c.state, "token")
	text, err := os.ReadFile(path)
	if err != nil {
		return "", input.Place{File: path}.Errorf("cannot read the token (%v); give the daemon's folder as --state, or set %s", errors.Unwrap(err), tokenVariable)
	}
	return strings.TrimSpace(string(text)), nil
}

func callJSON[T any](ctx context.Context, c *client, route string, body []byte) (answer T, err error) {
	text, err := c.call(ctx, route, body)
	if err == nil && json.Unmarshal(text, &answer) != nil {
		err = input.Place{File: c.url}.Errorf("its answer is not a daemon's; give the address that `autopilot run` listens on")
	}
	return answer, err
}
