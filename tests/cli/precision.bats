#!/usr/bin/env bats
# Single and mixed precision in the direct methods.
# shellcheck disable=SC2016 # $name in a filter is jq's
load common
load systems

# used PRECISION: the record names it.
used() {
    record --arg asked "$1" '.precision == $asked'
}

@test "mixed precision gives double's solution for every kind of matrix" {
    for name in lap3D_7pt_n20 indefinite hermitian complex_symmetric unsymmetric tall wide; do
        exits 0 -quiet -out=double.mtx "$SAMPLES/$name.mtx"
        exits 0 -json -precision=mixed -out=mixed.mtx "$SAMPLES/$name.mtx"
        used mixed
        record '.backward_error < 4e-15 and .forward_error <= 1e-14'
        same_solution mixed.mtx double.mtx 1e-14
    done
}

@test "single precision stops at its own accuracy" {
    exits 0 -quiet -out=double.mtx "$SAMPLES/lap2D_5pt_n100.mtx"
    for method in chol ldl lu qr; do
        exits 0 -json -backend=cpu -precision=single -R=$method -out=x.mtx "$SAMPLES/lap2D_5pt_n100.mtx"
        record '.precision == "single" and .forward_error > 1e-13 and .forward_error < 1e-6 and .backward_error < 1e-6'
        same_solution x.mtx double.mtx "$(jq '2 * .forward_error' <<<"$output")"
    done
}

@test "a triangular matrix is substituted in double" {
    exits 0 -json -precision=single -R=tri "$SAMPLES/triangular.mtx"
    record '.precision == "double" and .backward_error < 1e-15'
}

@test "single-precision factors are predicted to need less memory" {
    exits 0 -json -backend=cpu -analyse -P=none "$SAMPLES/lap3D_7pt_n20.mtx"
    local double=$output
    exits 0 -json -backend=cpu -analyse -P=none -precision=mixed "$SAMPLES/lap3D_7pt_n20.mtx"
    record --argjson double "$double" \
        '.precision == "mixed" and $double.host_bytes_needed - .host_bytes_needed > 3 * .factor_nnz'
}

@test "the condition estimate does not depend on the precision" {
    exits 0 -json -cond -transpose "$SAMPLES/unsymmetric.mtx"
    local double=$output
    for precision in single mixed; do
        exits 0 -json -cond -transpose -precision=$precision "$SAMPLES/unsymmetric.mtx"
        used $precision
        record --argjson double "$double" '(.cond / $double.cond - 1 | fabs) < 1e-9'
    done
}

@test "a matrix that rounding to single makes singular is solved in double" {
    matrix 'array real symmetric' '2 2' 1 1 1.0000000001 >a.mtx
    for precision in single mixed; do
        exits 0 -json -precision=$precision a.mtx
        record '.precision == "double" and .method == "chol" and .backward_error < 1e-15'
    done
}

@test "singular and indefinite matrices are refused in any precision" {
    matrix 'array real general' '3 3' .1 .2 .3 .4 .5 .6 .7 .8 .9 >singular.mtx
    matrix 'array real symmetric' '2 2' 1 2 1 >indefinite.mtx
    for precision in single mixed; do
        exits 4 -precision=$precision singular.mtx
        says 'singular'
        exits 4 -precision=$precision -R=chol indefinite.mtx
        says 'not positive definite'
    done
}

@test "entries that differ beyond single's range cost no digits" {
    matrix 'array real general' '4 4' 0 3 7e90 0 1 3e30 3e90 1e30 0 7 7 0 7e90 7e30 1 1 >a.mtx
    exits 0 -quiet -R=lu -out=double.mtx a.mtx
    exits 0 -backend=cpu -quiet -R=qr -precision=single -out=x.mtx a.mtx
    same_solution x.mtx double.mtx 1e-6
    exits 0 -backend=cpu -json -R=qr -precision=mixed -out=x.mtx a.mtx
    record '.backward_error < 1e-13'
    same_solution x.mtx double.mtx 1e-14
}

@test "single precision gives the digits asked for, or goes on in double" {
    hilbert 4
    for digits in 6 15; do
        exits 0 -json -precision=single -digits=$digits -rhs=b.mtx -out=x.mtx a.mtx
        used single
        same_solution x.mtx wanted.mtx 1e-$digits
    done
    hilbert 10
    for method in chol ldl lu qr; do
        exits 0 -json -precision=single -R=$method -rhs=b.mtx -out=x.mtx a.mtx
        record '.precision == "double"'
        same_solution x.mtx wanted.mtx 1e-14
    done
}

@test "nos7, whose single-precision factors leave a small backward error and one digit, gets its digits from GMRES" {
    needs_corpus
    local nos7=("$SPSOLVE_CORPUS"/matrices/*/nos7.*)
    exits 0 -quiet -out=double.mtx "${nos7[0]}"
    exits 0 -json -precision=single -out=x.mtx "${nos7[0]}"
    same_solution x.mtx double.mtx "$(jq '2 * .forward_error' <<<"$output")"
    record '.forward_error < 1e-6 and (.precision == "single" or .backend == "gpu")'
}

@test "an unknown that single precision flushes to zero is not lost" {
    matrix 'array real symmetric' '2 2' 5e-45 9e-40 2e129 >a.mtx
    matrix 'array real general' '2 1' 0 1 >b.mtx
    matrix 'array real general' '2 1' -9e-125 5e-130 >wanted.mtx
    for precision in single mixed; do
        exits 0 -precision=$precision a.mtx -rhs=b.mtx -out=x.mtx
        same_solution x.mtx wanted.mtx
    done
}
