package fleet_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"fabricbench/collector/fleet"
	"fabricbench/collector/internal/testutil"
	"fabricbench/collector/result"
)

// The simulated cluster, which docs/reference/nodes.md describes. The rule sees what a log would show,
// and no job's length.
const (
	simulatedNodes, simulatedJobs, simulatedUsers = 1000, 50_000, 200
	simulatedOffenders, offenderMultiple          = 10, 10
	simulatedDays, busyShare                      = 77, 0.85
)

// jobSizes has the share of the jobs that have 1, 2, 4 and so on to 256 nodes.
var jobSizes = []float64{0.5, 0.15, 0.12, 0.1, 0.06, 0.04, 0.02, 0.007, 0.003}

// simulation is one cluster's weeks.
type simulation struct {
	*rand.Rand
	fleet     *fleet.Fleet
	names     []string
	offenders []int
	perDay    float64 // failures of an ordinary node
	jobs      int
}

func (s *simulation) size() int {
	draw := s.Float64()
	for power, share := range jobSizes {
		if draw -= share; draw < 0 {
			return 1 << power
		}
	}
	return 1
}

// days returns how long a job runs. Most are short, and together they keep the nodes busy.
func (s *simulation) days() float64 {
	meanSize := 0.0
	for power, share := range jobSizes {
		meanSize += share * float64(int(1)<<power)
	}
	mean := busyShare * simulatedNodes * simulatedDays / (simulatedJobs * meanSize)
	return mean * math.Exp(s.NormFloat64()-0.5)
}

// allocate returns a job's nodes: neighbours, with gaps. One job in four starts at its user's favourite node.
func (s *simulation) allocate(user int) (nodes []int) {
	next := s.IntN(simulatedNodes)
	if s.IntN(4) == 0 {
		next = user * simulatedNodes / simulatedUsers
	}
	for range s.size() {
		nodes = append(nodes, next%simulatedNodes)
		next += 1 + s.IntN(5)/4
	}
	return nodes
}

func (s *simulation) finding(code string, nodes ...int) []result.Finding {
	finding := result.Finding{Code: code, Severity: result.Error}
	for _, node := range nodes {
		finding.Nodes = append(finding.Nodes, s.names[node])
	}
	finding.Nodes = slices.Compact(finding.Nodes)
	return []result.Finding{finding}
}

// hardwareFailure returns what the log shows if one of a job's nodes fails, or nil if none does.
func (s *simulation) hardwareFailure(nodes []int) []result.Finding {
	days := s.days()
	at := slices.IndexFunc(nodes, func(node int) bool {
		rate := s.perDay
		if slices.Contains(s.offenders, node) {
			rate *= offenderMultiple
		}
		return s.ExpFloat64() < rate*days
	})
	if at < 0 {
		return nil
	}
	culprit, other := nodes[at], nodes[s.IntN(len(nodes))]
	switch draw := s.IntN(100); {
	case draw < 30:
		return s.finding("gpu-ecc", culprit)
	case draw < 45:
		return s.finding("ib-retry-exceeded", culprit, other)
	case draw < 60:
		return s.finding("slurm-node-failure")
	case draw < 70:
		return s.finding("collective-timeout", culprit)
	case draw < 73:
		return s.finding("collective-timeout", other)
	case draw < 90:
		return s.finding("collective-timeout")
	}
	return s.finding("gpu-exception", culprit) // which passes for a bug
}

// bug returns what the log of a user's own failure shows. A quarter are hangs, which hardware can cause too.
func (s *simulation) bug(nodes []int) []result.Finding {
	rank := s.IntN(2) * s.IntN(8*len(nodes)) // half the time it is rank 0
	code := []string{"cuda-out-of-memory", "rank-exception", "segfault", "collective-timeout"}[s.IntN(4)]
	if code == "collective-timeout" && s.IntN(2) == 0 {
		return s.finding(code)
	}
	findings := s.finding(code, nodes[rank/8])
	findings[0].Ranks = []int{rank}
	return findings
}

func (s *simulation) run(nodes []int, findings []result.Finding) {
	var hosts []string
	for _, node := range nodes {
		hosts = append(hosts, s.names[node])
	}
	slices.Sort(hosts)
	date := day(0).Add(time.Duration(s.jobs) * (simulatedDays * 24 * time.Hour / simulatedJobs))
	job := &result.Job{Modified: date, NCCL: &result.NCCL{Hosts: "listed"}, Findings: findings}
	s.fleet.Add(fleet.JobOf(job, hosts, fleet.EvidenceOf(job, hosts)))
	s.jobs++
}

// simulate returns how many offenders are found, and how many healthy nodes are suspect.
func simulate(seed uint64, perThousandDays float64) (found, accused int) {
	s := simulation{Rand: rand.New(rand.NewPCG(seed, 0)), fleet: fleet.New(), perDay: perThousandDays / 1000}
	for node := range simulatedNodes {
		s.names = append(s.names, fmt.Sprintf("n%03d", node))
	}
	s.offenders = s.Perm(simulatedNodes)[:simulatedOffenders]
	for s.jobs < simulatedJobs {
		nodes := s.allocate(s.IntN(simulatedUsers))
		if s.IntN(100) >= 7 {
			s.run(nodes, s.hardwareFailure(nodes))
			continue
		}
		// The user tries again up to four times, and gets the same nodes.
		findings := s.bug(nodes)
		for tries := 1 + s.IntN(5); tries > 0 && s.jobs < simulatedJobs; tries-- {
			s.run(nodes, findings)
		}
	}
	for _, node := range s.fleet.Nodes() {
		switch {
		case node.State != fleet.Suspect:
		case slices.Contains(s.offenders, slices.Index(s.names, node.Host)):
			found++
		default:
			accused++
		}
	}
	return found, accused
}

func TestTheManualGivesTheSimulationsResults(t *testing.T) {
	const clusters = 4
	manual, err := os.ReadFile("../../docs/reference/nodes.md")
	testutil.Must(t, err)
	for _, rate := range []float64{6.5, 20, 65, 130} {
		found, accused := 0, 0
		for seed := range uint64(clusters) {
			f, a := simulate(seed, rate)
			found, accused = found+f, accused+a
		}
		row := fmt.Sprintf("| %g | %d of %d | %d of %d |",
			rate, found, clusters*simulatedOffenders, accused, found+accused)
		if !strings.Contains(string(manual), row) {
			t.Errorf("docs/reference/nodes.md lacks the row %s", row)
		}
	}
}
