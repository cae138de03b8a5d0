package workload

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// ParseCount reads a whole number that a C program's int can hold.
func ParseCount(text string, least int) (int, error) {
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
	if err != nil || int(n) < least {
		return 0, fmt.Errorf("%q is not a whole number of %d or more", text, least)
	}
	return int(n), nil
}

// ParseBool takes YAML's spellings as well as Go's.
func ParseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "yes", "on":
		return true, nil
	case "no", "off":
		return false, nil
	}
	value, err := strconv.ParseBool(text)
	if err != nil {
		return false, fmt.Errorf("%q is neither true nor false", text)
	}
	return value, nil
}

var sizeText = regexp.MustCompile(`(?i)^\s*(\d+) ?(?:([KMGT])i?)?B?\s*$`)

// ParseSize reads a number of bytes above 0. As in nccl-tests, the units are powers of 1024.
func ParseSize(text string) (int64, error) {
	if match := sizeText.FindStringSubmatch(text); match != nil {
		shift := map[string]int{"K": 10, "M": 20, "G": 30, "T": 40}[strings.ToUpper(match[2])]
		// A first size of 0 never grows, and the program would run for ever.
		if n, err := strconv.ParseInt(match[1], 10, 51-shift); err == nil && n > 0 {
			return n << shift, nil
		}
	}
	return 0, fmt.Errorf("%q is not a size such as 8, 64K, 512M or 8G", text)
}

// size is a number of bytes, which prints as nccl-tests takes it.
type size int64

func (s size) String() string {
	unit := ""
	for _, larger := range []string{"K", "M", "G"} {
		if s%1024 != 0 {
			break
		}
		s, unit = s/1024, larger
	}
	return strconv.FormatInt(int64(s), 10) + unit
}
