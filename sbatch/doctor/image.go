package doctor

import (
	"io"
	"os"

	"fabricbench/containers"
	"fabricbench/templates"
)

// folderHead stands for the first bytes of an image that is a folder, here and in node.sh.
const folderHead = "folder"

// judgeImage checks by a file's first bytes that it is an image which the runtime can use.
func judgeImage(runtime *containers.Runtime, path, head string) outcome {
	switch {
	case head == folderHead && !runtime.Unpacks:
		return outcome{"image", ok, path + " is a folder", ""}
	case !runtime.IsImage(head):
		return outcome{"image", failed, path + " is not a " + runtime.Format + " file",
			"build it again with build.sh; a tar file from `docker save` does not work"}
	}
	return outcome{"image", ok, path + " is a " + runtime.Format + " file", ""}
}

// checkImageHere checks an image file from this host. The nodes check later whether they can read it.
func (e *checker) checkImageHere(job *templates.RenderedJob) {
	image := job.Needs.Image
	o := outcome{"image", failed, image + " has not been built",
		"`fabricbench render` with the same options and -o DIR writes the build.sh that makes it"}
	switch {
	case !containers.IsFile(image): // the trial fetches an image from a registry
		return
	case job.Unbuilt != "":
	default:
		// Stat comes first, since a pipe of that name would hang the read.
		info, err := os.Stat(image)
		if err != nil {
			o = outcome{"image", warning, "this host cannot see " + image,
				"correct --image; if only the nodes have it, run needs --force"}
			break
		}
		var head []byte
		if info.IsDir() {
			head = []byte(folderHead)
		} else if info.Mode().IsRegular() {
			file, err := os.Open(image)
			if err != nil {
				o.Reason, o.Fix = err.Error(), "make the file readable"
				break
			}
			defer file.Close()
			head, _ = io.ReadAll(io.LimitReader(file, containers.HeadSize)) // what cannot be read is no image
		}
		o = judgeImage(job.Runtime, image, string(head))
	}
	if e.add(job.Workload, nil, o); o.Status == failed {
		e.badImages = append(e.badImages, image)
	}
}
