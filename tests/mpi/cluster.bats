#!/usr/bin/env bats
# spsolve-mpi, with spsolve as its reference.
load ../cli/common
load ../cli/shorten
load ../cli/limits
load ../cli/systems

export SPSOLVE_MPI=${SPSOLVE%/*}/spsolve-mpi
LAUNCH=$ROOT/tests/mpi/launch
CASES=$ROOT/tests/cases

# ends CODE ARGUMENT...: runs it into $output and $stderr. A failure must come with one message.
ends() {
    run --separate-stderr "-$1" "$LAUNCH" "${@:2}"
    (($1 == 0)) || [[ $(grep -v ': warning: ' <<<"$stderr" | grep -c '^spsolve-mpi: .') == 1 ]] || fail "$stderr"
}

# agrees ARGUMENT...: on 1, 2 and 4 ranks it ends as spsolve does, with the same x or the same message on input.
# Rounding decides whether Cholesky calls a semidefinite matrix singular or not definite.
agrees() {
    local code=0 ranks
    echo earlier | tee x.mtx >reference.mtx
    spsolve -json -out=reference.mtx "$@" >reference.json 2>/dev/null || code=$?
    for ranks in 1 2 4; do
        RANKS=$ranks ends $code -json -out=x.mtx "$@"
        # shellcheck disable=SC2016 # the variables are jq's
        record --slurpfile all reference.json --argjson ranks $ranks '$all[0] as $one | .ranks == $ranks
            and ([., $one] | map(.status | sub("not_positive_definite"; "singular")) | .[0] == .[1])
            and (.status != "ok" or .nnz == $one.nnz)
            and (.inertia // $one.inertia) == $one.inertia
            and (.message == $one.message or (.status | test("input|unreadable|large|not_sym") | not))'
        if ((code == 0)); then same_solution x.mtx reference.mtx; else [[ $(<x.mtx) == earlier ]]; fi
    done
}

# wrap COMMAND...: from now on that command starts each rank.
wrap() {
    printf '#!/bin/sh\nexec %s "%s" "$@"\n' "$*" "${SPSOLVE%/*}/spsolve-mpi" >wrapped
    chmod +x wrapped
    SPSOLVE_MPI=$PWD/wrapped
}

solves_or_exits_5() {
    use_openblas "$1"
    local seen=
    for mib in {144..1024..64} 4096; do
        wrap prlimit --as=$((mib << 20))
        run --separate-stderr "$LAUNCH" -quiet -threads=2 "$SAMPLES/lap3D_7pt_n20.mtx"
        [[ $status == [05] ]] || fail "exit $status under $mib MiB: $stderr"
        ((status == 0)) || says '^spsolve-mpi: .*memory'
        seen+=$status
    done
    [[ $seen == 5*0 ]]
}

@test "the report has the sample's lines, once, and says what MUMPS did" {
    RANKS=4 ends 0 -R=chol -file="$SAMPLES/lap2D_5pt_n100.mtx"
    prints '\(CPU\) \|x\| = 1.136492E\+03'
    prints 'MUMPS on 4 ranks, in core, with a supplied permutation'
    [[ $(grep -c 'x\[9999\] = 5.147265E+00' <<<"$output") == 1 && -z $stderr ]]
}

@test "every kind of square matrix agrees with spsolve" {
    for name in lap3D_7pt_n20 indefinite unsymmetric triangular hermitian complex_symmetric; do
        agrees "$SAMPLES/$name.mtx"
    done
    agrees -adjoint "$SAMPLES/complex_symmetric.mtx"
    agrees -transpose -rhs=bundled "$SAMPLES/unsymmetric.mtx"
    matrix 'coordinate real general' '0 0 0' >empty.mtx
    ends 0 empty.mtx
}

@test "every ordering is used, and the record says who ordered" {
    for ordering in none symrcm symamd metis nd; do
        ends 0 -json -P=$ordering "$SAMPLES/lap3D_7pt_n20.mtx"
        record ".ordering == \"$ordering\" and (.ordered_by == \"mumps\") == (.ordering == \"symamd\")"
        echo "$output" >>records.json
    done
    jq -es 'map(.factor_nnz) | (unique | length) == 5 and .[0] > .[1] and .[1] > .[2] and .[2] > .[4]' records.json
}

@test "the table of hard cases agrees with spsolve" {
    while IFS=$'\t' read -r -u 4 _ arguments _; do
        [[ $arguments != *@(-R=qr|-R=tri|-R=cg|-R=gmres|.xz)* ]] || continue
        read -ra words <<<"$(sed -E "s#=([rst][0-9])#=$CASES/\1#g" <<<"$arguments")"
        # Only spsolve turns to QR.
        [[ $(spsolve -json "${words[@]}" 2>/dev/null | jq -r .method) != qr ]] || continue
        agrees "${words[@]}"
    done 4< <(tail -n +2 "$CASES/cases.tsv")
}

@test "ill-conditioned and badly scaled systems get their digits, on any number of ranks" {
    for system in 'hilbert 10' 'cantilever 5000' 'barrier 200'; do
        $system
        for ranks in 1 3; do
            RANKS=$ranks ends 0 -json -digits=13 -rhs=b.mtx -out=x.mtx a.mtx
            record '.forward_error > 1.1e-16 and .forward_error <= 1e-13'
            same_solution x.mtx wanted.mtx "$(jq '2 * .forward_error + 3e-16' <<<"$output")"
        done
    done
    ends 0
    prints 'forward error: .*, so x is right to 15 digits'
}

@test "without a sure digit it exits 6, and -digits=0 and -force hand over x" {
    hilbert 16
    ends 6 -json -out=x.mtx a.mtx
    record '.status == "ill_conditioned" and .forward_error == null'
    says '-digits=0 accepts that'
    [[ ! -e x.mtx ]]
    ends 0 -json -digits=0 -out=x.mtx a.mtx
    record '.backward_error < 1e-13'
    ends 6 -json -force -out=forced.mtx a.mtx
    record '.status == "ill_conditioned" and .out == "forced.mtx" and .residual < 1e-15'
    [[ -s x.mtx && -s forced.mtx ]]
    ends 2 -digits=16
}

@test "a Hermitian matrix goes through LU, and -R=chol still requires it to be definite" {
    ends 0 -json -R=chol "$SAMPLES/hermitian.mtx"
    record '.method == "lu"'
    says 'warning: .*Hermitian'
    matrix 'coordinate complex hermitian' '3 3 5' '1 1 4 0' '2 1 0 3' '2 2 4 0' '3 2 2 2' '3 3 4 0' >indefinite.mtx
    agrees -R=chol indefinite.mtx
    record '.status == "not_positive_definite"'
    agrees indefinite.mtx
}

@test "more right-hand sides than one block, complex ones too, and -cond" {
    awk 'BEGIN { print "%%MatrixMarket matrix array complex general\n100 37"
                 for (k = 0; k < 3700; k++) print sin(k), k % 7 }' >b.mtx
    agrees -cond -rhs=b.mtx "$SAMPLES/unsymmetric.mtx"
    jq -e --argjson mpi "$output" '.cond / $mpi.cond - 1 | fabs < 1e-9' reference.json
}

@test "what cannot be shared is read by rank 0" {
    gzip <"$SAMPLES/unsymmetric.mtx" >A.mtx.gz
    agrees A.mtx.gz
    ends 0 -out=- - <A.mtx.gz
    same_solution <(echo "$output") reference.mtx
}

@test "a fault in any rank's share is named by its line, as in spsolve" {
    # The last edit gives a mirror of the first rank's entries in the last rank's share.
    for edit in '6s/.*/1 1 x/' '15000s/$/ 7/' '29000s/^[0-9]*/10001/' '20000d' '20000p' '29800s/.*/1 2 -1/'; do
        sed "$edit" "$SAMPLES/lap2D_5pt_n100.mtx" >bad.mtx
        agrees bad.mtx
        record '.status == "invalid_input"'
    done
    agrees absent.mtx
    agrees -rhs="$SAMPLES/unsymmetric_b.mtx" "$SAMPLES/indefinite.mtx"
}

@test "a file that only one rank cannot see, or sees otherwise, ends them all" {
    mkdir one two
    cp "$SAMPLES/unsymmetric.mtx" one/A.mtx
    sed '400s/./x/' one/A.mtx >damaged.mtx
    for copy in '' "$SAMPLES/triangular.mtx" damaged.mtx; do
        [[ -z $copy ]] || cp "$copy" two/A.mtx
        (cd one && RANKS=1 ends 3 A.mtx : -n 1 -wdir "$PWD/../two" "$SPSOLVE_MPI" A.mtx && says 'rank')
    done
}

@test "a file that is shortened while the ranks read it ends them all" {
    survives_shortening "$LAUNCH" big.mtx
}

@test "an output may not be an input, nor replace a file when no matrix was named" {
    cp "$SAMPLES"/unsymmetric{,_b}.mtx .
    ln unsymmetric.mtx link
    ends 2 unsymmetric.mtx -out=link
    says 'would overwrite an input'
    ends 2 unsymmetric.mtx -rhs=bundled -out=unsymmetric_b.mtx
    ends 2 -out unsymmetric.mtx
    says 'no matrix was named'
    cmp link "$SAMPLES/unsymmetric.mtx"
    cmp unsymmetric.mtx link
    cmp unsymmetric_b.mtx "$SAMPLES/unsymmetric_b.mtx"
}

@test "what only spsolve does is refused, and is not in the help" {
    for flag in -R=lu,chol -plot=a.png -backend=gpu -M=ilu -timeout=1 -singular -logdet "$SAMPLES"; do
        ends 2 "$flag"
    done
    ends 2 -R=qr
    says 'only spsolve has -R=qr'
    ends 4 "$SAMPLES/tall.mtx"
    says 'spsolve -R=qr'
    exits 2 -scratch=.
    says 'only spsolve-mpi'
    "$LAUNCH" -help | awk '/^  -/ { print $1 }' | sort >help.txt
    diff help.txt <(manual_flags "$ROOT/man/spsolve-mpi.1")
}

@test "-scratch needs less memory, and leaves nothing behind" {
    mkdir room
    ends 0 -json -analyse -P=none "$SAMPLES/lap3D_7pt_n20.mtx"
    in_core=$(jq .host_bytes_needed <<<"$output")
    ends 0 -json -P=none -scratch=room "$SAMPLES/lap3D_7pt_n20.mtx"
    record ".out_of_core and .host_bytes_needed < $in_core - 3e6"
    agrees "$SAMPLES/indefinite.mtx"
    ends 0 -scratch=room -out=x.mtx "$SAMPLES/indefinite.mtx"
    same_solution x.mtx reference.mtx
    ends 4 -scratch=room -R=chol "$CASES/s07.mtx"
    [[ -z $(ls -A room) ]]
    ends 1 -scratch=absent
}

@test "a disk too small for the factors is refused with the figures" {
    needs_private_mounts
    mkdir room
    run -5 with_tmpfs room "$LAUNCH -scratch=room $SAMPLES/lap3D_7pt_n20.mtx"
    [[ $output == *'GiB under -scratch, but only'* ]]
}

@test "too little memory is refused with the figures, and spsolve points here" {
    ends 5 -json -memory=30M -P=none "$SAMPLES/lap3D_7pt_n20.mtx"
    says 'needs [0-9.]+ MiB.*-scratch'
    record '.factor_nnz > 3e6'
    local alone=$output
    matrix 'coordinate real general' '8000 1000 1' '1 1 1' >b.mtx
    ends 5 -json -analyse -memory=30M -P=none -rhs=b.mtx "$SAMPLES/lap3D_7pt_n20.mtx"
    # Blocks of b and x count, but not all 128 MB of them.
    # shellcheck disable=SC2016 # the variable is jq's
    record --argjson alone "$alone" '.host_bytes_needed - $alone.host_bytes_needed | . > 3e6 and . < 20e6'
    exits 5 -memory=30M -P=none "$SAMPLES/lap3D_7pt_n20.mtx"
    says spsolve-mpi
}

@test "OpenBLAS's pthread build never spins under ulimit -v" {
    solves_or_exits_5 pthread
}

@test "nor does its serial build" {
    solves_or_exits_5 serial
}

@test "nor does its OpenMP build, which maps a buffer before main" {
    solves_or_exits_5 openmp
}

@test "the threads are -threads, else OMP_NUM_THREADS, else one" {
    OMP_NUM_THREADS=3 ends 0 -json -threads=2
    record '.threads == 2'
    OMP_NUM_THREADS=3 ends 0 -json
    record '.threads == 3'
    unset OMP_NUM_THREADS
    ends 0 -json
    record '.threads == 1'
}

@test "under ulimit -u the ranks share the threads that there are" {
    needs_idle_user "$SPSOLVE_MPI" "$LAUNCH"
    for limit in 20 24 40; do
        SPSOLVE_MPI=./spsolve-mpi HOME=$PWD TMPDIR=$PWD OMPI_MCA_hwloc_base_binding_policy=none \
            run -0 --separate-stderr "${AS_IDLE_USER[@]}" prlimit --nproc=$limit ./launch -json -threads=32
        record '.status == "ok" and .threads > 1 and .threads < 32'
    done
}

@test "OMP_PROC_BIND does not confine a rank to one processor" {
    (($(nproc) > 1)) || skip "there is one processor"
    use_openblas pthread
    mkfifo input
    # shellcheck disable=SC2016 # the rank's shell expands these
    wrap 'sh -c '\''echo $$ >pid; exec "$@"'\'' -'
    OMP_PROC_BIND=true OMP_PLACES=threads OMPI_MCA_hwloc_base_binding_policy=none RANKS=1 \
        "$LAUNCH" -quiet -threads=2 input &
    exec {writer}>input # returns when the rank has started its threads and turned to its input
    allowed=$(grep -h Cpus_allowed_list /proc/"$(<pid)"/task/*/status | cut -f2)
    cat "$SAMPLES/indefinite.mtx" >&"$writer"
    exec {writer}>&-
    wait $!
    # OpenMP's two threads have a processor each, and OpenBLAS's second may use any.
    [[ $(grep -v '[-,]' <<<"$allowed" | sort -u | wc -l) == 2 && $(grep -c '[-,]' <<<"$allowed") == 1 ]] ||
        fail "$allowed"
}

@test "an output that cannot be written exits 1" {
    ends 1 -out=absent/x.mtx
    ends 1 -out=/dev/full
}

@test "any allocation may fail on one rank without leaving the other waiting" {
    export SPSOLVE_MPI=${SPSOLVE%/*}/tests/spsolve-mpi-failing
    for ((n = 1; ; n++)); do
        RANKS=1 run --separate-stderr "$LAUNCH" -quiet "$SAMPLES/indefinite.mtx" \
            : -n 1 -x FAIL_ALLOCATION=$n "$SPSOLVE_MPI" -quiet "$SAMPLES/indefinite.mtx"
        [[ $stderr == *'an allocation failed'* ]] || break
        [[ $status == 5 && $(grep -c '^spsolve-mpi: .*memory' <<<"$stderr") == 1 ]] || fail "$n: $status $stderr"
    done
    ((status == 0 && n > 20))
}

@test "MUMPS gets more workspace when pivots are delayed" {
    needs_corpus
    RANKS=1 ends 4 -json "$SPSOLVE_CORPUS/matrices/singular/dwt_992.mtx.xz"
    record '.status == "singular" and .workspace_retries > 0'
}

@test "the public square matrices are solved or refused as by spsolve" {
    needs_corpus
    mkdir matrices
    cp -rL "$SPSOLVE_CORPUS"/matrices/* matrices
    chmod -R u+w matrices
    xz -d matrices/*/*.xz
    sed -i 's/\.mtx\.xz\t/.mtx\t/' matrices/INDEX.tsv
    for plan in 1:auto '2:(auto|chol|ldl|lu)' 4:auto; do
        RANKS=${plan%:*} "${PYTHON:-python3}" "$ROOT/tests/check.py" "$LAUNCH" matrices --corpus . \
            --only "^(?!rectangular).* ${plan#*:}$"
    done
}

@test "the public files that must be refused get spsolve's message" {
    needs_corpus
    while read -r -u 4 name; do
        agrees "$SPSOLVE_CORPUS/formats/$name"
    done 4< <(awk -F'\t' '$3 ~ /^refuse/ { print $1 }' "$SPSOLVE_CORPUS/formats/INDEX.tsv")
    [[ -s reference.json ]]
}
