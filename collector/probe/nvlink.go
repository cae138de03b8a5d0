package probe

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"fabricbench/collector/result"
)

func (n *nvmlGPU) readNVLinks(gpu *result.GPU) {
	links := result.NVLinks{Peers: map[string]int{}}
	var active []int
	for link := range nvml.NVLINK_MAX_LINKS {
		switch state := queryWith(n, "GetNvLinkState", n.device.GetNvLinkState, link); {
		case state == nil: // no such link, though a later one may exist
		case *state == nvml.FEATURE_DISABLED:
			links.Inactive = append(links.Inactive, link)
		default:
			links.Active++
			if peer := n.linkPeer(link); peer != "" {
				links.Peers[peer]++
			}
			active = append(active, link)
		}
	}
	for _, link := range active {
		if time.Now().After(n.countUntil) {
			links.Errors, links.BitErrorRates = nil, nil
			break
		}
		n.readLinkErrors(link, &links)
	}
	if links.Active+len(links.Inactive) > 0 && n.fault == "" {
		gpu.NVLinks = &links
	}
}

// linkPeer returns the PCI address at a link's other end, result.NVSwitch, or "" if that is unknown.
func (n *nvmlGPU) linkPeer(link int) string {
	kind := queryWith(n, "GetNvLinkRemoteDeviceType", n.device.GetNvLinkRemoteDeviceType, link)
	if orZero(kind) == nvml.NVLINK_DEVICE_TYPE_SWITCH {
		return result.NVSwitch
	}
	pci := queryWith(n, "GetNvLinkRemotePciInfo_v2", n.device.GetNvLinkRemotePciInfo, link)
	if pci == nil {
		return ""
	}
	return busID(*pci)
}

func (n *nvmlGPU) readLinkErrors(link int, links *result.NVLinks) {
	counted := false
	for counter, name := range []string{
		nvml.NVLINK_ERROR_DL_REPLAY: "replay", nvml.NVLINK_ERROR_DL_RECOVERY: "recovery",
		nvml.NVLINK_ERROR_DL_CRC_FLIT: "crc_flit", nvml.NVLINK_ERROR_DL_CRC_DATA: "crc_data",
	} {
		value := query(n, "GetNvLinkErrorCounter", func() (uint64, nvml.Return) {
			return n.device.GetNvLinkErrorCounter(link, nvml.NvLinkErrorCounter(counter))
		})
		addCounter(&links.Errors, fmt.Sprintf("%d/%s", link, name), value)
		counted = counted || value != nil
	}
	if !counted {
		n.readLinkFields(link, links)
	}
}

// readLinkFields reads Blackwell's counters, which are others, and which it gives only as fields.
func (n *nvmlGPU) readLinkFields(link int, links *result.NVLinks) {
	names := map[uint32]string{
		nvml.FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS:        "recovery",
		nvml.FI_DEV_NVLINK_COUNT_RCV_ERRORS:                  "receive_errors",
		nvml.FI_DEV_NVLINK_COUNT_LOCAL_LINK_INTEGRITY_ERRORS: "integrity_errors",
	}
	values := n.readFields(link, append(slices.Sorted(maps.Keys(names)), nvml.FI_DEV_NVLINK_COUNT_EFFECTIVE_BER)...)
	for field, name := range names {
		addCounter(&links.Errors, fmt.Sprintf("%d/%s", link, name), values[field])
	}
	if encoded := values[nvml.FI_DEV_NVLINK_COUNT_EFFECTIVE_BER]; encoded != nil {
		if links.BitErrorRates == nil {
			links.BitErrorRates = map[int]float64{}
		}
		if rate := bitErrorRate(*encoded); rate > 0 {
			links.BitErrorRates[link] = rate
		}
	}
}

// bitErrorRate decodes a mantissa and a negative power of ten. A link without errors has 15e-255.
func bitErrorRate(encoded uint64) float64 {
	mantissa, exponent := encoded>>8&0xf, encoded&0xff
	if exponent == 0xff {
		return 0
	}
	rate, _ := strconv.ParseFloat(fmt.Sprintf("%de-%d", mantissa, exponent), 64) // exact, unlike a product
	return rate
}
