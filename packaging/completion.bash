# Completion of spsolve for Bash. Flags and keywords come from the command's own help.

_spsolve() {
    local line=${COMP_LINE:0:COMP_POINT} word=$2 synopsis
    local -a synopses
    mapfile -t synopses < <("${1/#\~/$HOME}" -help 2>/dev/null | awk '/^  -/ { print $1 }')

    # A value, after an equals sign or a space.
    local after_flag='[[:space:]]-?(-[[:alnum:]-]+)(=|[[:space:]]+)([^-[:space:]][^[:space:]]*)?$'
    if [[ $line =~ $after_flag ]]; then
        local flag=${BASH_REMATCH[1]} listed=${word%"${word##*,}"}
        for synopsis in "${synopses[@]}"; do
            [[ ${synopsis,,} == "${flag,,}="* && $synopsis != *=PATH && $synopsis != *=DIR ]] || continue
            compopt +o default
            local keywords=${synopsis#*=}
            [[ $keywords == *'|'* ]] || return 0
            mapfile -t COMPREPLY < <(compgen -P "$listed" -W "${keywords//|/ }" -- "${word##*,}")
        done
    elif [[ $word == -* ]]; then
        [[ $word != --* ]] || synopses=("${synopses[@]/#/-}")
        mapfile -t COMPREPLY < <(compgen -W "${synopses[*]/=*/=}" -- "$word")
        [[ ${COMPREPLY[0]} != *= ]] || compopt -o nospace
    fi
}

complete -o default -F _spsolve spsolve spsolve-mpi
