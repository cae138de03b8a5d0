package verdict

import (
	"cmp"
	"fmt"
	"strings"

	"fabricbench/collector/result"
)

func isPerftestBandwidth(benchmark string) bool {
	return benchmark == "ib_write_bw" || benchmark == "ib_send_bw" || benchmark == "ib_read_bw"
}

func (s *setting) describePerftest(job *result.Job, run *result.Run) {
	connection := run.Options["connection_type"]
	s.GPU, s.Nodes, s.Ranks, s.Device, s.Variant = "", 2, 2, run.Options["device"], run.Options["variant"]
	s.Fabric = map[string]string{"IB": infiniband, "Ethernet": roce}[run.Options["link_type"]]
	switch connection {
	case "SRD":
		s.Fabric = efa
	case "UD": // its messages end at the MTU
		s.Variant = strings.TrimSpace(s.Variant + " UD")
	}
	if curve := Curve(run); strings.HasSuffix(s.Benchmark, "_lat") && len(curve) > 0 && curve[0].SizeBytes > 64 {
		s.Variant = strings.TrimSpace(fmt.Sprintf("%s size=%d", s.Variant, curve[0].SizeBytes))
	}
	setup := []string{connection}
	if pairs := run.Options["number_of_qps"]; pairs != "" && pairs != "1" {
		setup = append(setup, pairs+" queue pairs")
	}
	if job.Parameters["memory"] == "gpu" {
		setup = append(setup, "GPU memory")
	}
	s.Setup = strings.Trim(strings.Join(setup, ", "), ", ")
	s.Hardware.NICGbps = rateOf(job, s.Device)
}

// rateOf returns the rate that a device is meant to have: that of the fastest probed card of its model, since a
// link that has come up slowly is a fault. The profile knows better, except of a card that is not the fabric's.
func rateOf(job *result.Job, device string) int {
	var board string
	fastest, fastestOfAll := map[string]float64{}, 0.0
	for _, node := range job.Nodes {
		for _, nic := range node.Latest().NICs {
			model := nic.Fabric + " " + nic.Board
			fastest[model], fastestOfAll = max(fastest[model], nic.RateGbps), max(fastestOfAll, nic.RateGbps)
			if nic.Name == device {
				board = model
			}
		}
	}
	if own := fastest[board]; own > 0 && own < fastestOfAll {
		return int(own)
	}
	return cmp.Or(job.Hardware.NICGbps, int(fastest[board]))
}
