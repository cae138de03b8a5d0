package sweep

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"fabricbench/collector/result"
	"fabricbench/sbatch"
)

// driverConfig is what the driver needs to know. The submitter writes it into the sweep's folder.
type driverConfig struct {
	Hosts            []string
	Named            bool     // the user has listed the hosts
	Retested         []string // of a retest, without the partners
	Untested         []result.SkippedNodes
	Leaves           map[string]string // by host
	Domains          map[string]string // by host, as far as the scheduler knows them
	NVLinkOff        bool
	TimeLimit        time.Duration // of the whole sweep
	StepTimeout      time.Duration
	Oversubscription float64
	DrainLimit       float64
	Acceptance       bool
	Collectives      int // in the run on all nodes
	GPUsPerNode      int
	Hardware         result.Hardware
	Markers          []string // for the start of the log
	HCA              string   // NCCL_IB_HCA
	Probes           bool
	PerRail          bool
	Thresholds       []threshold
	Load             *loadConfig // nil for a plain sweep
	InContainer      bool
	Pulls, Unpacks   bool // the job saves the image as a file; each node unpacks it under a name
	ImageTimeout     time.Duration
	Standards        json.RawMessage
	RuleFiles        []string
}

// configFile, in a sweep's folder, holds the driverConfig.
const configFile = "order.json"

// newFolder makes the sweep's folder, and returns its absolute path.
func (r *Request) newFolder() (string, error) {
	dir, err := filepath.Abs(r.Dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o777)
	}
	for n := 1; err == nil; n++ {
		folder := filepath.Join(dir, "sweep-"+time.Now().Format("20060102-150405"))
		if n > 1 {
			folder += "." + strconv.Itoa(n)
		}
		if err = os.Mkdir(folder, 0o777); err == nil {
			return folder, nil
		} else if errors.Is(err, os.ErrExist) {
			err = nil
		}
	}
	return "", err
}

// writeConfig writes the driver's configuration and the steps' scripts into the sweep's folder.
func (r *Request) writeConfig(folder string, idle sbatch.Survey) error {
	s := r.Scripts
	config := driverConfig{
		Hosts:            idle.Hosts,
		Named:            s.Needs.Hosts != nil,
		Untested:         idle.Others,
		Leaves:           idle.Leaves,
		Domains:          idle.Domains,
		NVLinkOff:        s.NVLinkOff,
		TimeLimit:        time.Duration(r.timeLimitMinutes(len(idle.Hosts))) * time.Minute,
		StepTimeout:      r.StepTimeout,
		Oversubscription: r.Oversubscription,
		DrainLimit:       r.DrainLimit,
		Acceptance:       r.Acceptance,
		Collectives:      len(s.Collectives),
		GPUsPerNode:      s.Needs.GPUsPerNode,
		Hardware:         s.Hardware,
		Markers:          s.Markers,
		HCA:              s.Needs.Env["NCCL_IB_HCA"],
		Probes:           s.Program != "",
		PerRail:          s.PerRail != nil,
		InContainer:      s.Unpack != nil,
		Pulls:            s.Pull != nil,
		Unpacks:          s.Runtime.Unpacks,
		ImageTimeout:     r.ImageTimeout,
		Standards:        r.Standards,
	}
	if r.retest != nil {
		config.Retested = r.retest.hosts
	}
	scripts := maps.Clone(s.Scripts)
	large, err := s.LargeScripts(len(idle.Hosts))
	if err != nil {
		return err
	}
	scripts[result.TestAll] = large.All
	scripts[allOverNICs] = large.OverNICs
	scripts[result.TestDomain] = large.InDomain
	if config.InContainer {
		scripts[unpacking] = s.Unpack
	}
	if config.Pulls {
		scripts[pulling] = s.Pull
	}
	if config.PerRail {
		scripts[perRail] = s.PerRail
	}
	if config.Load, err = r.planLoad(scripts); err != nil {
		return err
	}
	if r.Acceptance {
		config.Thresholds = r.planThresholds(len(idle.Hosts), scripts)
	}
	for _, path := range r.RuleFiles {
		absolute, _ := filepath.Abs(path) // the folder has been found in the same way
		config.RuleFiles = append(config.RuleFiles, absolute)
	}
	text, err := json.Marshal(config)
	const private = 0o600 // the configuration may hold secrets
	errs := []error{err, os.WriteFile(filepath.Join(folder, configFile), text, private)}
	for test, script := range scripts {
		errs = append(errs, os.WriteFile(scriptPath(folder, test), script, 0o666))
	}
	return errors.Join(errs...)
}

// scriptPath returns the path of a test's script.
func scriptPath(folder string, test result.SweepTest) string {
	return filepath.Join(folder, string(test)+".sh")
}
