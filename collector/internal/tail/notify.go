package tail

import (
	"bytes"
	"encoding/binary"
	"slices"

	"golang.org/x/sys/unix"
)

// localTypes are the file systems on which this host's kernel sees every write. The last is ZFS.
var localTypes = []int64{unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, 0x2fc12fc1}

// notifier has inotify say what is written in local folders, which spares polling them.
type notifier struct {
	descriptor int // -1 where inotify is used up
	folders    map[int32]string
	buffer     []byte
}

func newNotifier() *notifier {
	descriptor, _ := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	return &notifier{descriptor, map[int32]string{}, make([]byte, 64<<10)}
}

func (n *notifier) close() { _ = unix.Close(n.descriptor) }

// watch reports whether writes in a folder will be told.
func (n *notifier) watch(folder string) bool {
	var system unix.Statfs_t
	if unix.Statfs(folder, &system) != nil || !slices.Contains(localTypes, system.Type) {
		return false
	}
	id, err := unix.InotifyAddWatch(n.descriptor, folder, unix.IN_MODIFY|unix.IN_ATTRIB|unix.IN_CREATE|unix.IN_DELETE|unix.IN_MOVE)
	if err == nil {
		n.folders[int32(id)] = folder
	}
	return err == nil
}

// changes returns the paths at which something has happened, and whether those are all.
func (n *notifier) changes() (paths map[string]bool, all bool) {
	paths, all = map[string]bool{}, true
	for {
		length, _ := unix.Read(n.descriptor, n.buffer) // it fails when there is no more
		if length <= 0 {
			return paths, all
		}
		for events := n.buffer[:length]; len(events) > 0; {
			id, mask := int32(binary.NativeEndian.Uint32(events)), binary.NativeEndian.Uint32(events[4:])
			end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(events[12:]))
			paths[join(n.folders[id], string(bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00")))] = true
			if mask&(unix.IN_CREATE|unix.IN_MOVED_TO) != 0 {
				paths[n.folders[id]] = true
			} else if mask&unix.IN_IGNORED != 0 {
				delete(n.folders, id)
			}
			all, events = all && mask&unix.IN_Q_OVERFLOW == 0, events[end:]
		}
	}
}
