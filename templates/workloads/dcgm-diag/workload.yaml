summary: NVIDIA's diagnostic of every GPU, by the dcgmi that the nodes have
vendor: nvidia

parameters:
  - name: level
    type: int
    min: 1
    default: 2
    help: >-
      1 checks the software in seconds; 2 adds memory and PCIe (10 minutes); 3 adds stress and power (35 minutes);
      4 adds the long tests of memory and power (over 2 hours)
  - name: extra_args
    type: words
    help: more arguments for `dcgmi diag`, split at spaces, such as -p diagnostic.test_duration=600

constraints:
  - require: le .level 4
    message: DCGM has the levels 1 to 4, not {{.level}}

launch:
  rank_per: node
  rendezvous: none
  independent: true
  on_host: true
  seconds: "{{if eq .level 3}}4500{{else if eq .level 4}}14400{{end}}"

image:
  sets: [dcgm]
