# shellcheck shell=bash
# Bash completion for vmm. It asks the program for its commands, options and values, so it keeps no lists.

# Prints what may stand for the word being typed: _vmm_candidates PROGRAM WORD...
_vmm_candidates() {
    local program=$1 word=${*: -1} option='' command=run named='' help commands each
    local before=("${@:2:$#-2}")
    commands=$("$program" --help | sed -n '/^Commands/,$s/^  \([a-z]*\) .*/\1/p')
    for each in "${before[@]}"; do
        if [[ -z $named && $'\n'$commands$'\n' == *$'\n'"$each"$'\n'* ]]; then command=$each named=yes; fi
    done
    help=$("$program" "$command" --help)

    # Bash makes a word of each "=".
    if [[ $word == = ]]; then
        option=${*: -2:1} word=
    elif [[ ${*: -2:1} == = ]]; then
        option=${*: -3:1}
    elif [[ ${*: -2:1} == --* ]]; then
        option=${*: -2:1}
    fi

    if [[ $option && $help == *$'\n'"  $option="* ]]; then
        # The refusal of a wrong value lists the right ones, and --help keeps anything from running.
        each=$("$program" "$command" "$option=?" --help 2>&1 >/dev/null | sed -n 's/.* known.*; use //p')
        compgen -W "$(sed 's/,//g; s/ or / /' <<<"$each")" -- "$word"
    elif [[ $word == -* ]]; then
        compgen -W "$(grep -oE '^  --[a-z0-9-]+=?' <<<"$help") --version" -- "$word"
    elif [[ -z $named && $word ]] || ((${#before[@]} == 0)); then
        compgen -W "$commands" -- "$word"
        compgen -f -- "$word"
    fi
}

_vmm() {
    mapfile -t COMPREPLY < <(_vmm_candidates "${1/#\~\//$HOME/}" "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
    case ${COMPREPLY[*]} in
    --*=) compopt -o nospace ;;
    --*) ;;
    *) compopt -o filenames ;; # which quotes a space, but would quote "=" too
    esac 2>/dev/null
    return 0
}

complete -o default -F _vmm vmm
