package templates

import (
	"strconv"
	"strings"
)

// OnHosts renders a job of the target mpirun again, for these hosts. It returns the script that stands alone, and the
// same job as a step. The step does not probe the hosts, since it could not bring the results home.
func (j *RenderedJob) OnHosts(hosts []string) (standalone, step []byte, err error) {
	resolved, err := j.resolveWith(ownSettings("nodes="+strconv.Itoa(len(hosts)), "nodelist="+strings.Join(hosts, ",")))
	if err != nil {
		return nil, nil, err
	}
	whole, err := renderFiles(resolved)
	if err != nil {
		return nil, nil, err
	}
	resolved.IsStep = true
	resolved.Probe = ""
	asStep, err := renderFiles(resolved)
	if err != nil {
		return nil, nil, err
	}
	return whole.Script, asStep.Script, nil
}
