#!/usr/bin/env bats
# The predicted peak of memory, and right-hand sides in blocks.
# shellcheck disable=SC2016 # the variables in quotes are jq's
load common
load limits

GRID=$SAMPLES/lap2D_5pt_n100.mtx

# units ROWS COLUMNS [ENTRY]: the first columns of the identity, and perhaps one more entry.
units() {
    matrix 'coordinate real general' "$1 $2 $(($2 + $# - 2))" "${@:3}"
    seq "$2" | awk '{ print $1, $1, 1 }'
}

# diagonal ORDER: with i in row i, but 1e-300 in the last.
diagonal() {
    matrix 'coordinate real general' "$1 $1 $1" "$1 $1 1e-300"
    seq $(($1 - 1)) | awk '{ print $1, $1, $1 }'
}

# predicts ARGUMENT...: -analyse is within a tenth of the full run's peak. Leaves that run's record.
predicts() {
    ! grep -sqF '[always]' /sys/kernel/mm/transparent_hugepage/enabled || skip "huge pages outweigh so small a run"
    exits 0 -json -backend=cpu -threads=1 -analyse "$@"
    local analysis=$output
    exits 0 -json -backend=cpu -threads=1 "$@"
    record --argjson analysis "$analysis" '$analysis.host_bytes_needed / .peak_host_bytes | . > 0.9 and . < 1.1'
}

@test "-analyse predicts the peak, however many right-hand sides there are" {
    needs_no_sanitizer
    units 10000 40 >sparse.mtx
    { matrix 'array complex general' '10000 10' && seq 100000 | sed 's/$/ 1/'; } >dense.mtx
    for flag in -R=chol -R=lu -R=qr -precision=mixed; do
        predicts "$flag" "$GRID"
        predicts "$flag" -rhs=sparse.mtx "$GRID"
    done
    predicts -rhs=dense.mtx -out=x.mtx "$GRID"
}

@test "it does so when the peak lies in reading" {
    needs_no_sanitizer
    { matrix 'coordinate real general' '1 1 1000000' && yes '1 1 1' | head -n 1000000; } >a.mtx
    predicts a.mtx
    record '.peak_host_bytes > 25e6'
}

@test "or in the ordering, and -memory holds for that too" {
    needs_no_sanitizer
    local flags=(-R=cg -M=none -P=metis "$SAMPLES/lap3D_7pt_n20.mtx")
    predicts "${flags[@]}"
    exits 5 -backend=cpu -threads=1 -memory="$(jq '.peak_host_bytes * 0.93 | floor' <<<"$output")" "${flags[@]}"
    says 'the analysis needs .* but the -memory limit is'
}

@test "-analyse reads the right-hand sides and writes no x" {
    exits 0 -json -analyse -cond -out=x.mtx -rhs=bundled "$SAMPLES/unsymmetric.mtx"
    record 'has("out") | not'
    folder_holds
    exits 3 -analyse -rhs=absent.mtx
}

@test "memory does not grow with the columns of a sparse right-hand side" {
    needs_no_sanitizer
    diagonal 2000 >a.mtx
    units 2000 64 >few.mtx
    units 2000 1999 >many.mtx
    exits 0 -json -backend=cpu -rhs=few.mtx -out=x.mtx a.mtx
    local few=$output
    exits 0 -json -backend=cpu -rhs=many.mtx -out=x.mtx a.mtx
    record --argjson few "$few" '.peak_host_bytes < $few.peak_host_bytes + 4e6' # b and x are 32 MB each
    [[ $(wc -l <x.mtx) == $((2 + 2000 * 1999)) ]]
}

@test "blocks reach a file or a pipe in their order, wherever they wait" {
    diagonal 100 >a.mtx
    units 100 70 >b.mtx
    matrix 'array real general' '100 70' >wanted.mtx
    awk 'BEGIN { for (j = 1; j <= 70; j++) for (i = 1; i <= 100; i++) printf "%.17g\n", (i == j) / i }' >>wanted.mtx
    exits 0 -rhs=b.mtx -out=x.mtx a.mtx
    prints 'the first of 70 solutions:'
    same_solution x.mtx wanted.mtx 1e-15
    for folder in . absent; do
        TMPDIR=$folder spsolve -quiet -rhs=b.mtx -out=- a.mtx | cmp - x.mtx
    done
    folder_holds a.mtx b.mtx wanted.mtx x.mtx
}

@test "a failure in the last block leaves no part of x" {
    diagonal 100 >a.mtx
    units 100 70 '100 70 1e300' >b.mtx
    echo earlier >x.mtx
    exits 6 -rhs=b.mtx -out=x.mtx a.mtx
    says 'beyond the range'
    [[ $(<x.mtx) == earlier ]]
    exits 6 -quiet -rhs=b.mtx -out=- a.mtx
    [[ -z $output ]]
    folder_holds a.mtx b.mtx x.mtx
}

@test "-force writes the columns on both sides of one that fails" {
    { diagonal 100 | sed '2s/100$/102/' && printf '%s\n' '98 99 50' '99 98 50'; } >a.mtx
    units 100 70 '99 40 1' >b.mtx
    exits 6 -json -force -R=cg -M=none -maxit=1 -rhs=b.mtx -out=x.mtx a.mtx
    record '.status == "not_converged" and .residual > 1e-3'
    awk 'NR == 3 || NR == 2 + 6970 { found += ($1 * (NR == 3 ? 1 : 70) - 1) ^ 2 < 1e-20 }
         END { exit found != 2 || NR != 7002 }' x.mtx
}

@test "a temporary file that cannot grow fails as the output would" {
    diagonal 100 >a.mtx
    units 100 70 >b.mtx
    run -1 --separate-stderr prlimit --fsize=30000 "$SPSOLVE" -backend=cpu -quiet -rhs=b.mtx -out=x.mtx a.mtx
    says 'cannot write x.mtx: File too large'
    folder_holds a.mtx b.mtx
}
