package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"replicator/internal/base/units"
	"replicator/internal/base/yamlfile"
	"replicator/internal/event"
)

func parseName(text string) (string, error) {
	if !event.IsName(text) {
		return "", fmt.Errorf("%.80q is not a region's name; use up to 63 lower-case letters, digits, '.', '_' and '-', starting with a letter or digit", text)
	}
	return text, nil
}

func pathFrom(dir string) func(string) (string, error) {
	return func(text string) (string, error) {
		if strings.TrimSpace(text) == "" {
			return "", errors.New("the path is empty; name a directory, like data")
		}
		if rest, ok := strings.CutPrefix(text, "~/"); ok {
			home, err := os.UserHomeDir()
			return filepath.Join(home, rest), err
		}
		if !filepath.IsAbs(text) {
			text = filepath.Join(dir, text)
		}
		return filepath.Abs(text)
	}
}

// limit reads "none" as 0, and refuses a written 0, which could mean either everything or nothing.
func limit(parse func(string) (int64, error)) func(string) (int64, error) {
	return func(text string) (int64, error) {
		if strings.EqualFold(text, "none") {
			return 0, nil
		}
		n, err := parse(text)
		if err == nil && n == 0 {
			err = errors.New("a limit must be above 0")
		}
		if err != nil {
			return 0, fmt.Errorf("%w; for no limit, write none", err)
		}
		return n, nil
	}
}

func parseCount(text string) (int64, error) {
	n, err := strconv.ParseUint(strings.ReplaceAll(text, "_", ""), 10, 63)
	if err != nil {
		return 0, fmt.Errorf("%.64q is not a count; write digits only, like 20000", text)
	}
	return int64(n), nil
}

func parseSkew(text string) (time.Duration, error) {
	d, err := units.ParseDuration(text)
	if err == nil && d == 0 {
		err = errors.New("no two clocks agree exactly; allow some skew, like 1m")
	}
	return d, err
}

func fileFrom(dir string) func(string) (string, error) {
	return func(text string) (string, error) {
		if strings.TrimSpace(text) == "" {
			return "", errors.New("the path is empty; name a file")
		}
		return pathFrom(dir)(text)
	}
}

// either reads the first word as false, and the second as true.
func either(no, yes string) func(string) (bool, error) {
	return func(text string) (bool, error) {
		if text != no && text != yes {
			return false, fmt.Errorf("%.64q is neither %s nor %s", text, no, yes)
		}
		return text == yes, nil
	}
}

func parseText(text string) (string, error) {
	if text == "" {
		return "", errors.New("the value is empty; give one, or leave the key out")
	}
	return text, nil
}

// texts reads one value, or a list of them.
func texts(target *[]string) func(*yamlfile.Node) error {
	return func(list *yamlfile.Node) error {
		for _, n := range list.Items() {
			text, err := n.Text()
			if err != nil {
				return err
			}
			*target = append(*target, text)
		}
		return nil
	}
}
