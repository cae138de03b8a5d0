#compdef fabricbench
# Zsh completion for fabricbench. The program supplies the words, from its commands' definitions.

local -a answer whole open
answer=("${(@f)$("${${(Q)words[1]}/#\~\//$HOME/}" __complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)}")

if [[ -n $answer[1] ]]; then
  compset -P 1 '-*='
  if [[ $answer[1] == folders ]]; then _files -/; else _files; fi && return
fi

# A word that ends in = goes on, so it gets no space.
answer=("${(@)answer[2,-1]%:}")
open=(${(M)answer:#[^:]#=(|:*)})
whole=(${answer:|open})
_describe word whole -- open -S ''
