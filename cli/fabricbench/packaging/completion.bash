# shellcheck shell=bash
# Bash completion for fabricbench. The program supplies the words, from its commands' definitions.

_fabricbench() {
  # Bash also splits at = and :, so join again what had no space between it.
  local line=${COMP_LINE:0:COMP_POINT} words=('') piece
  for piece in "${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
    [[ $line != [[:space:]]* ]] || words+=('')
    line=${line#"${line%%[![:space:]]*}"}
    words[-1]+=${line:0:${#piece}}
    line=${line:${#piece}}
  done

  local answer
  mapfile -t answer < <("${1/#\~\//$HOME/}" __complete "${words[@]:1}" 2>/dev/null)
  case ${answer[0]-} in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
  esac

  # Bash replaces only the word's last piece, which is $2.
  local kept=${words[-1]%"$2"}
  COMPREPLY=()
  for piece in "${answer[@]:1}"; do
    piece=${piece%%:*}
    [[ $piece != *= ]] || compopt -o nospace
    COMPREPLY+=("${piece#"$kept"}")
  done
}

complete -F _fabricbench fabricbench
