# survives_shortening COMMAND...: the command, which reads big.mtx, exits 3 when that is cut as soon as it is mapped.
# A cut that comes too late finds the work done, and is tried again.
survives_shortening() {
    local attempt code
    for attempt in {1..10}; do
        matrix 'coordinate real general' '1 1 10000000' >big.mtx
        yes '1 1 1' | head -n 10000000 >>big.mtx
        "$@" >/dev/null 2>errors.txt &
        until grep -Fqs "$(pwd -P)/big.mtx" /proc/[0-9]*/maps || ! kill -0 $! 2>/dev/null; do :; done
        truncate -s 1000 big.mtx
        wait $! && code=0 || code=$?
        ((code == 0)) || break
    done
    ((code == 3)) || fail "exit $code in attempt $attempt: $(<errors.txt)"
    stderr=$(<errors.txt) says 'cannot read big.mtx: it was shortened'
}
