#!/bin/bash
# stage.sh BINARY DIR gathers what the tarball holds, which its install.sh then puts in place.
# BINARY may be another processor's, so bin/fabricbench writes the man page.
set -euo pipefail
binary=$1 dir=$2 here=$(dirname "$0")

mkdir -p "$dir"/{completions,hooks,systemd}
cp "$binary" "$dir/fabricbench"
bin/fabricbench __man >"$dir/fabricbench.1"
cp "$here/completion.bash" "$dir/completions/fabricbench"
cp "$here/completion.zsh" "$dir/completions/_fabricbench"
cp sbatch/hooks/* "$dir/hooks"
cp collector/*.service "$dir/systemd"
cp -r "$here/install.sh" README.md CHANGELOG.md LICENSE docs "$dir"
chmod -R u=rwX,go=rX "$dir"
