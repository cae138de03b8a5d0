package job

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"fabricbench/collector/hardware"
	"fabricbench/collector/hostlist"
	"fabricbench/collector/textutil"
	"fabricbench/containers"
	"fabricbench/templates/internal/settings"
	"fabricbench/templates/internal/workload"
)

var (
	plainName     = regexp.MustCompile(`^(\w([\w.-]{0,61}\w)?)?$`)
	driverVersion = regexp.MustCompile(`^(\d{3}(\.\d+){0,2})?$`)
	resourceName  = regexp.MustCompile(`^([a-z0-9.-]+/[\w.-]+)?$`)
	infraName     = regexp.MustCompile(`^[\w*][\w*/:.@-]*$`)
)

// applyAll applies, in order, the settings whose scope includes the job.
func (b *builder) applyAll(all []setting, scope settings.Scope) error {
	for _, s := range all {
		if !s.Scope.Includes(scope) {
			continue
		}
		if err := b.apply(s); err != nil {
			return s.WrapError(err)
		}
		b.last[s.Key] = s
	}
	return nil
}

func (b *builder) apply(s setting) error {
	row, known := findKey(s.Key)
	s.Value = cmp.Or(row.aliases[s.Value], s.Value)
	switch {
	case !known:
		return textutil.Unknown("key", s.Key, slices.Sorted(maps.Keys(Schema())))
	case strings.ContainsRune(s.Value, 0):
		return errors.New("a value cannot hold a NUL character")
	case row.Choices != nil && !slices.Contains(row.Choices, s.Value):
		return textutil.Unknown(s.Key, s.Value, row.Choices)
	case row.apply == nil:
		return nil
	}
	return row.apply(b, s)
}

// applyFunc checks a setting's value and stores it in the builder.
type applyFunc func(*builder, setting) error

func storeText(field func(*builder) *string) applyFunc {
	return func(b *builder, s setting) error {
		*field(b) = s.Value
		return nil
	}
}

// storeMatch stores text that matches a pattern. wanted describes such text, for the error.
func storeMatch(pattern *regexp.Regexp, wanted string, field func(*builder) *string) applyFunc {
	return func(b *builder, s setting) error {
		*field(b) = s.Value
		return checkMatch(s.Value, pattern, wanted)
	}
}

func storeCount(least int, field func(*builder) *int) applyFunc {
	return func(b *builder, s setting) (err error) {
		*field(b), err = workload.ParseCount(s.Value, least)
		return err
	}
}

func storeBool(field func(*builder) *bool) applyFunc {
	return func(b *builder, s setting) (err error) {
		*field(b), err = workload.ParseBool(s.Value)
		return err
	}
}

func checkMatch(text string, pattern *regexp.Regexp, wanted string) error {
	if !pattern.MatchString(text) {
		return fmt.Errorf("%q is not %s", text, wanted)
	}
	return nil
}

// setNodeList also sets the node count, unless the same file or command line gave one, or a matrix varies it.
func (b *builder) setNodeList(s setting) (err error) {
	s.Value, b.Logins = cutLogins(s.Value)
	if b.Hosts, err = hostlist.Expand(s.Value); err != nil {
		return err
	}
	b.HostPool = nil
	b.NodeList = s
	b.NodeList.Value = strings.Join(strings.Fields(s.Value), ",")
	if len(b.Hosts) > 0 && b.last["nodes"].Layer != s.Layer && !b.cell.NodesVary {
		b.Nodes = len(b.Hosts)
	}
	return nil
}

func (b *builder) setTimeLimit(s setting) (err error) {
	b.Time, b.Seconds, err = parseTimeLimit(s.Value)
	return err
}

func (b *builder) setGPU(s setting) error {
	b.Accelerator = s.Value
	b.GPU = hardware.Find(s.Value).Name
	return checkMatch(s.Value, plainName, "a GPU's model such as H100")
}

func (b *builder) setRegistry(s setting) (err error) {
	if s.Value == "" {
		b.Registry = ""
		return nil
	}
	b.Registry, err = containers.Registry(s.Value)
	return err
}

func (b *builder) setBuildDir(s setting) (err error) {
	b.BuildDir, err = settings.Absolute(s.Dir, s.Value)
	return err
}

// checkImage refuses a name that is no image's. chooseImage reads the setting later.
func (b *builder) checkImage(s setting) error {
	if containers.IsFile(s.Value) || containers.RuntimeOf(s.Value) != nil {
		return nil
	}
	_, err := containers.PyxisRef(s.Value)
	return err
}

func (b *builder) setVariable(s setting) error {
	name, value, found := strings.Cut(s.Value, "=")
	if !found {
		return fmt.Errorf("%q is not NAME=VALUE", s.Value)
	}
	b.env[name] = value
	b.Unset = slices.DeleteFunc(b.Unset, func(unset string) bool { return unset == name })
	return workload.CheckVariable(name)
}

func (b *builder) unsetVariable(s setting) error {
	b.Unset = append(b.Unset, s.Value)
	return workload.CheckVariable(s.Value)
}

func (b *builder) setParameter(s setting) error {
	name, value, found := strings.Cut(s.Value, "=")
	if !found {
		return fmt.Errorf("%q is not PARAMETER=VALUE", s.Value)
	}
	return b.Workload.Set(b.chosen, name, value, s.Dir)
}
