package doctor

import (
	"io"
	"os"

	"fabricbench/containers"
	"fabricbench/templates"
)

const squashfsMagic = "hsqs"

func judgeImage(path, head string) outcome {
	if head != squashfsMagic {
		return outcome{"image", failed, path + " is not a squashfs file", "make it anew with build.sh or `enroot import`; a tar of `docker save` will not do"}
	}
	return outcome{"image", ok, path + " is a squashfs file", ""}
}

// checkImageHere looks at an image from this host. Whether a file is in reach only the nodes can say.
func (e *examination) checkImageHere(job *templates.Job) {
	image := job.Needs.Image
	o := outcome{"image", failed, image + " has not been built", "`fabricbench render` with the same options and -o DIR writes the build.sh that makes it"}
	switch {
	case image == "":
		return
	case job.Unbuilt != "":
	case !containers.IsFile(image):
		o = outcome{"image", notChecked, "Pyxis pulls " + image + " when the job starts, so the nodes must reach its registry", ""}
	default:
		// Stat comes first, since a pipe of that name would hang the read.
		info, err := os.Stat(image)
		if err != nil {
			o = outcome{"image", warning, "this host cannot see " + image, "unless only the nodes have it, correct --image"}
			break
		}
		var head []byte
		if info.Mode().IsRegular() {
			file, err := os.Open(image)
			if err != nil {
				o.Reason, o.Fix = err.Error(), "make the file readable"
				break
			}
			defer file.Close()
			head, _ = io.ReadAll(io.LimitReader(file, int64(len(squashfsMagic)))) // what cannot be read is no image
		}
		o = judgeImage(image, string(head))
	}
	if e.add(job.Workload, nil, o); o.Status == failed {
		e.broken = append(e.broken, image)
	}
}
