package keeper

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// ready is all that a keeper writes to standard output, unless it writes why it cannot start.
const ready = "ready\n"

// start starts a keeper, and returns once that listens. The spec goes
// through a pipe, since it holds secrets, and as a gob, since a variable or a path need not be UTF-8.
func start(ctx context.Context, command []string, spec any) error {
	if len(command) == 0 {
		return errors.New("there is no command to start it with")
	}
	var input bytes.Buffer
	if err := gob.NewEncoder(&input).Encode(spec); err != nil {
		return err
	}
	output, keepersEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer output.Close()
	cmd, err := startDetached(func() *exec.Cmd {
		cmd := exec.Command(command[0], command[1:]...)
		cmd.Stdin = &input
		cmd.Stdout = keepersEnd
		return cmd
	})
	keepersEnd.Close()
	if err != nil {
		return err
	}
	go cmd.Wait()

	ctx, cancel := context.WithTimeoutCause(ctx, greetingTime, fmt.Errorf("it was not ready within %v", greetingTime))
	defer cancel()
	said := make(chan string, 1)
	go func() {
		text, _ := io.ReadAll(io.LimitReader(output, greetingBytes))
		said <- string(text)
	}()
	select {
	case text := <-said:
		if text == ready {
			return nil
		}
		err = fmt.Errorf("%s ended without a word", filepath.Base(command[0]))
		if text != "" {
			err = fmt.Errorf("%.200s", strings.TrimSpace(text))
		}
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	cmd.Process.Kill()
	return err
}

// ReadSpec is the first thing that a keeper does. It reads [Dialer.Spec] from standard input.
func ReadSpec(spec any) error {
	closeInherited()
	if err := gob.NewDecoder(os.Stdin).Decode(spec); err != nil {
		return fmt.Errorf("a keeper is started by Toolbus, and not by hand: %w", err)
	}
	return nil
}

// Announce tells the process that started this keeper that it listens, or else why not.
func Announce(failure error) {
	if failure == nil {
		fmt.Print(ready)
	} else {
		fmt.Println(failure)
	}
	os.Stdout.Close()
}
