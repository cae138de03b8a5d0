package probe

import (
	"encoding/binary"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// readFields asks for several of NVML's fields in one call, and returns the whole numbers among the answers, by field.
// scope is an NVLink's number, for the fields that have one.
func (n *nvmlGPU) readFields(scope int, ids ...uint32) map[uint32]*uint64 {
	fields := make([]nvml.FieldValue, len(ids))
	for i, id := range ids {
		fields[i] = nvml.FieldValue{FieldId: id, ScopeId: uint32(scope)}
	}
	if !n.exports("GetFieldValues") || !n.succeeded(n.device.GetFieldValues(fields)) {
		return nil
	}
	values := map[uint32]*uint64{}
	for _, field := range fields {
		if nvml.Return(field.NvmlReturn) != nvml.SUCCESS {
			continue
		}
		switch nvml.ValueType(field.ValueType) {
		case nvml.VALUE_TYPE_UNSIGNED_INT, nvml.VALUE_TYPE_SIGNED_INT:
			values[field.FieldId] = new(uint64(binary.NativeEndian.Uint32(field.Value[:])))
		case nvml.VALUE_TYPE_UNSIGNED_LONG, nvml.VALUE_TYPE_UNSIGNED_LONG_LONG, nvml.VALUE_TYPE_SIGNED_LONG_LONG:
			values[field.FieldId] = new(binary.NativeEndian.Uint64(field.Value[:]))
		}
	}
	return values
}
