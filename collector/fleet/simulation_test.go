package fleet_test

import (
	"cmp"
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
	// These say for each node how much likelier its jobs are if it is an offender, as a logarithm. fromLogs is for an
	// ideal rule that has the same logs, and fromCulprits for one that is also told which node caused each failure.
	fromLogs, fromCulprits [simulatedNodes]float64
}

func (s *simulation) multiple(node int) float64 {
	if slices.Contains(s.offenders, node) {
		return offenderMultiple
	}
	return 1
}

// weigh gives the ideal rules a failure, of which the log shows that one of some nodes has caused it. Unlike any real
// rule, they know that it is no bug, and which of the other nodes are offenders.
func (s *simulation) weigh(culprit int, candidates ...int) {
	s.fromCulprits[culprit] += math.Log(offenderMultiple)
	candidates = slices.Compact(candidates)
	total := 0.0
	for _, node := range candidates {
		total += s.multiple(node)
	}
	for _, node := range candidates {
		others := total - s.multiple(node)
		s.fromLogs[node] += math.Log((others + offenderMultiple) / (others + 1))
	}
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
	at := slices.IndexFunc(nodes, func(node int) bool { return s.ExpFloat64() < s.perDay*s.multiple(node)*days })
	for i, node := range nodes {
		if at < 0 || i <= at { // the others have not had their draw
			s.fromLogs[node] -= (offenderMultiple - 1) * s.perDay * days
			s.fromCulprits[node] -= (offenderMultiple - 1) * s.perDay * days
		}
	}
	if at < 0 {
		return nil
	}
	culprit, other := nodes[at], nodes[s.IntN(len(nodes))]
	switch draw := s.IntN(100); {
	case draw < 30:
		s.weigh(culprit, culprit)
		return s.finding("gpu-ecc", culprit)
	case draw < 45:
		s.weigh(culprit, culprit, other)
		return s.finding("ib-retry-exceeded", culprit, other)
	case draw < 60:
		s.weigh(culprit, nodes...)
		return s.finding("slurm-node-failure")
	case draw < 70:
		s.weigh(culprit, culprit)
		return s.finding("collective-timeout", culprit)
	case draw < 73:
		s.weigh(culprit, nodes...)
		return s.finding("collective-timeout", other)
	case draw < 90:
		s.weigh(culprit, nodes...)
		return s.finding("collective-timeout")
	}
	s.weigh(culprit, culprit)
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

// simulate runs all jobs of a cluster.
func simulate(seed uint64, perThousandDays float64) *simulation {
	s := &simulation{Rand: rand.New(rand.NewPCG(seed, 0)), fleet: fleet.New(), perDay: perThousandDays / 1000}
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
	return s
}

// suspects returns how many offenders are found, and how many healthy nodes are suspect.
func (s *simulation) suspects() (found, accused int) {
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

// scored is a node as an ideal rule sees it.
type scored struct {
	score      float64
	isOffender bool
}

// mostFound returns how many offenders the best cut-off finds, chosen in hindsight, with under 10% of the suspects
// healthy.
func mostFound(nodes []scored) (most int) {
	slices.SortFunc(nodes, func(a, b scored) int { return cmp.Compare(b.score, a.score) })
	found := 0
	for i, node := range nodes {
		if node.isOffender {
			found++
		}
		if suspects := i + 1; 10*(suspects-found) < suspects {
			most = found
		}
	}
	return most
}

func TestTheManualGivesTheSimulationsResults(t *testing.T) {
	const clusters = 4
	manual, err := os.ReadFile("../../docs/reference/nodes.md")
	testutil.Must(t, err)
	for _, rate := range []float64{6.5, 20, 65, 130} {
		found, accused := 0, 0
		var fromLogs, fromCulprits []scored
		for seed := range uint64(clusters) {
			s := simulate(seed, rate)
			f, a := s.suspects()
			found, accused = found+f, accused+a
			for node := range simulatedNodes {
				fromLogs = append(fromLogs, scored{s.fromLogs[node], s.multiple(node) > 1})
				fromCulprits = append(fromCulprits, scored{s.fromCulprits[node], s.multiple(node) > 1})
			}
		}
		row := fmt.Sprintf("| %g | %d of %d | %d of %d | %d | %d |", rate, found, clusters*simulatedOffenders,
			accused, found+accused, mostFound(fromLogs), mostFound(fromCulprits))
		if !strings.Contains(string(manual), row) {
			t.Errorf("docs/reference/nodes.md lacks the row %s", row)
		}
	}
}
