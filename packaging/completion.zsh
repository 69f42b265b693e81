#compdef spsolve spsolve-mpi
# Flags, keywords and descriptions come from the command's own help.

local -a specs
local synopsis description flag value
# A long synopsis has its description on the next line.
_call_program flags ${words[1]} -help | awk '/^  -/ { if (NF == 1) { getline more; $0 = $0 more } print }' |
    while read -r synopsis description; do
        flag=${synopsis%%=*} value=${synopsis#*=}
        case $synopsis in
        *=PATH) specs+=("*$flag=[$description]:path:_files") ;;
        *=DIR) specs+=("$flag=[$description]:folder:_files -/") ;;
        -([RPM]|precision)=*) specs+=("$flag=[$description]:keyword:_sequence compadd - ${value//\|/ }") ;;
        *\|*) specs+=("$flag=[$description]:keyword:(${value//\|/ })") ;;
        *=*) specs+=("$flag=[$description]:${(L)value}: ") ;;
        *) specs+=("${flag}[$description]") ;;
        esac
    done
_arguments -S : $specs '*:matrix or folder:_files'
