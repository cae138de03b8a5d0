#!/bin/bash
# Installs the files beside this script, and starts nothing:  [PREFIX=/usr/local] [DESTDIR=] ./install.sh
set -euo pipefail
prefix=${PREFIX-/usr/local} from=$(dirname "$0")
prefix=${prefix%/}
to=${DESTDIR-}$prefix

die() {
  echo "install: $*" >&2
  exit 1
}

(($# == 0)) || die "this takes no arguments; use PREFIX=DIR $0"
[[ $prefix/ == /* ]] || die "PREFIX must be an absolute path, not $prefix"
[[ $prefix != *[\"\'\\\$\`%[:cntrl:]]* ]] || die 'PREFIX cannot hold quotes, \, $ or %, since the hooks and systemd units name it'
umask 022
if ! mkdir -p "$to/bin" || [[ ! -w $to/bin ]]; then
  die "cannot write in $to; become root, or set PREFIX to a folder of your own, such as \$HOME/.local"
fi

# put MODE FILE FOLDER
put() { install -D -m "$1" "$from/$2" "$to/$3/${2##*/}"; }

# Both bash and systemd take a path in double quotes.
program=$prefix/bin/fabricbench
[[ $program =~ ^[A-Za-z0-9/._+-]+$ ]] || program=\"$program\"
put_with_path() {
  local text
  text=$(<"$from/$2")
  put "$@"
  printf '%s\n' "${text//'/usr/bin/fabricbench'/"$program"}" >"$to/$3/${2##*/}"
}

put 755 fabricbench bin
put 644 fabricbench.1 share/man/man1
put 644 completions/fabricbench share/bash-completion/completions
put 644 completions/_fabricbench share/zsh/site-functions
for file in "$from"/systemd/*; do put_with_path 644 "systemd/${file##*/}" lib/systemd/system; done
for file in "$from"/hooks/*.sh; do put_with_path 755 "hooks/${file##*/}" share/fabricbench/hooks; done
# The admin's settings outlive an upgrade.
[[ -e $to/share/fabricbench/hooks/hooks.conf ]] || put_with_path 644 hooks/hooks.conf share/fabricbench/hooks
mkdir -p "$to/share/doc/fabricbench"
cp -r --no-preserve=mode "$from"/{README.md,CHANGELOG.md,LICENSE,docs} "$to/share/doc/fabricbench"
echo "Installed $to/bin/fabricbench"
