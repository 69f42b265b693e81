#!/usr/bin/env bats
# The Krylov methods, as the command presents them.
load common

@test "each method reaches the direct solver's answer" {
    spsolve -quiet -R=chol -out=direct.mtx "$SAMPLES/lap3D_7pt_n20.mtx"
    for method in cg gmres bicgstab minres; do
        exits 0 -R=$method -tol=1e-12 -json -out=x.mtx "$SAMPLES/lap3D_7pt_n20.mtx"
        record ".method == \"$method\" and .ordering == \"none\" and .backward_error <= 1e-12"
        same_solution x.mtx direct.mtx
    done
}

@test "the report names the preconditioner and counts the iterations" {
    exits 0 -R=cg -M=ic
    prints 'preconditioner ic: 29800 entries'
    prints 'relative residual: [0-9.]+E-11 after 11[0-9] iterations'
    prints 'x\[9999\] = 5.147265E\+00'
    prints 'timing cg: [CG]PU = +[0-9.]+ sec'
}

@test "stronger preconditioners take fewer iterations" {
    local fewest=1000
    for flags in -M=none -M=sgs -M=ic '-M=parilu -fill=1' '-M=ic -fill=3'; do
        # shellcheck disable=SC2086 # one or two flags
        exits 0 -R=cg -json $flags
        record ".iterations < $fewest"
        fewest=$(jq .iterations <<<"$output")
    done
}

@test "a first guess that is the answer takes no iteration" {
    spsolve -quiet -out=x.mtx "$SAMPLES/unsymmetric.mtx"
    exits 0 -R=gmres -x0=x.mtx -json "$SAMPLES/unsymmetric.mtx"
    record '.iterations == 0'
    exits 3 -R=gmres -x0=x.mtx
    says 'x\.mtx'
}

@test "a zero right-hand side gives zero" {
    matrix 'coordinate real general' '10000 1 0' >b.mtx
    exits 0 -R=bicgstab -rhs=b.mtx
    prints '\([CG]PU\) \|x\| = 0.000000E\+00'
}

@test "running out of iterations exits 6 and writes nothing" {
    exits 6 -R=cg -maxit=5 -json -out=x.mtx
    record '.status == "not_converged" and .iterations == 5'
    folder_holds
}

@test "breakdown and stagnation are told apart" {
    matrix 'coordinate real general' '3 3 3' '2 1 1' '3 2 1' '1 3 1' >shift.mtx
    matrix 'array real general' '3 1' 1 0 0 >b.mtx
    matrix 'coordinate real general' '3 3 2' '1 2 1' '3 3 1' >nilpotent.mtx
    exits 6 -R=bicgstab -M=none -json -rhs=b.mtx nilpotent.mtx
    record '.status == "breakdown"'
    exits 6 -R=gmres -M=none -restart=2 -json -rhs=b.mtx shift.mtx
    record '.status == "stagnation"'
    says -restart
    exits 0 -R=gmres -M=none -restart=3 -rhs=b.mtx shift.mtx
}

@test "a tolerance below the rounding errors is not claimed" {
    exits 6 -R=cg -tol=1e-17 -json
    record '.status == "stagnation"'
}

# chain ROWS END SIGN: SIGN times the Laplacian of a chain, with END on the diagonal of its first and last rows.
chain() {
    matrix 'coordinate real symmetric' "$1 $1 $((2 * $1 - 1))"
    awk -v n="$1" -v end="$2" -v sign="$3" 'BEGIN {
        for (i = 1; i <= n; i++) printf "%d %d %.17g\n", i, i, sign * (i == 1 || i == n ? end : 2)
        for (i = 2; i <= n; i++) print i, i - 1, -sign
    }'
}

@test "boundary values set by a penalty reach the interior" {
    chain 9 1e30 1 >a.mtx
    matrix 'coordinate real general' '9 1 2' '1 1 1e30' '9 1 9e30' >b.mtx
    matrix 'array real general' '9 1' {1..9} >wanted.mtx
    for method in cg gmres bicgstab minres; do
        for kind in none jacobi auto; do
            exits 0 -R=$method -M=$kind -tol=1e-12 -rhs=b.mtx -out=x.mtx a.mtx
            same_solution x.mtx wanted.mtx
        done
    done
    exits 6 -R=cg -M=none -maxit=1 -rhs=b.mtx a.mtx
    says 'row-scaled relative residual'
}

@test "cg and ic solve a negative definite system, and chol names it" {
    chain 9 2 -1 >a.mtx
    spsolve -quiet -R=ldl -out=wanted.mtx a.mtx
    for method in cg gmres; do
        exits 0 -R=$method -M=ic -out=x.mtx a.mtx
        same_solution x.mtx wanted.mtx
    done
    exits 4 -R=chol a.mtx
    says 'negative definite; try -R=ldl'
    chain 9 0.5 -1 >indefinite.mtx
    exits 4 -R=cg -M=none indefinite.mtx
    says 'neither positive nor negative definite'
}

@test "an inconsistent singular system is named, and the advice works" {
    chain 9 1 1 >a.mtx
    matrix 'coordinate real general' '9 1 2' '1 1 1' '9 1 -0.99' >b.mtx
    for method in cg gmres bicgstab minres; do
        exits 4 -R=$method -json -rhs=b.mtx a.mtx
        record '.status == "singular"'
        says 'b is inconsistent.*at least 2\.4e-03.*-R=qr'
    done
    exits 4 -R=gmres -M=ilu -rhs=b.mtx a.mtx
    says 'A is singular; try -R=qr'
    exits 0 -R=qr -rhs=b.mtx a.mtx
}

@test "a consistent singular system is solved, and never called inconsistent" {
    chain 9 1 1 >a.mtx
    matrix 'coordinate real general' '9 1 2' '1 1 1' '9 1 -1' >b.mtx
    exits 0 -R=cg -rhs=b.mtx a.mtx
    exits 6 -R=cg -M=none -maxit=1 -rhs=b.mtx a.mtx
    says 'not converged.*A is singular: try -R=qr, or a larger -maxit'
    matrix 'coordinate real general' '9 1 3' '1 1 0.1' '2 1 0.2' '9 1 -0.3' >b.mtx
    exits 6 -R=cg -tol=1e-30 -rhs=b.mtx a.mtx
}

@test "a run that does not converge draws its history, and hands over x only under -force" {
    chain 99 3 1 >a.mtx
    spsolve -quiet -R=ldl -out=wanted.mtx a.mtx
    exits 6 -R=cg -M=none -maxit=2 -plot=history.png -out=x.mtx a.mtx
    [[ -s history.png && ! -e x.mtx ]]
    exits 6 -R=gmres -M=none -tol=1e-30 -restart=99 -maxit=200 -force -out=x.mtx a.mtx
    same_solution x.mtx wanted.mtx
}

@test "dust without a mirror is symmetric to every method" {
    local entries=('1 1 4' '2 2 4' '3 3 4' '4 4 4' '1 2 -1' '2 1 -1' '3 4 -1' '4 3 -1' '1 4 3e-16')
    matrix 'coordinate real general' '4 4 10' "${entries[@]}" '3 2 -2e-16' >a.mtx
    spsolve -quiet -R=lu -out=wanted.mtx a.mtx
    for method in chol ldl cg; do
        for ordering in none symrcm symamd nd; do
            exits 0 -R=$method -P=$ordering -out=x.mtx a.mtx
            same_solution x.mtx wanted.mtx
        done
    done
    matrix 'coordinate real general' '4 4 11' "${entries[@]}" '3 2 1e-6' '3 3 1e30' >a.mtx
    exits 4 -R=cg a.mtx
    says 'not symmetric: row 3, column 2'
}

@test "cg refuses what is not symmetric or not definite" {
    exits 4 -R=cg "$SAMPLES/unsymmetric.mtx"
    says 'not symmetric.*gmres'
    matrix 'coordinate real symmetric' '2 2 3' '1 1 1' '2 1 3' '2 2 1' >a.mtx
    matrix 'array real general' '2 1' 1 -1 >b.mtx
    exits 4 -R=cg -M=none -rhs=b.mtx a.mtx
    says 'not positive definite'
    exits 4 -R=gmres "$SAMPLES/tall.mtx"
    says 'not square'
}

@test "a zero pivot is named by the user's row, and auto puts that row last" {
    matrix 'coordinate real general' '3 3 5' '1 1 2' '1 2 1' '2 3 1' '3 2 1' '3 3 1' >a.mtx
    for kind in jacobi sgs ilu parilu; do
        exits 4 -R=gmres -M=$kind a.mtx
        says 'zero pivot in row 2'
    done
    exits 0 -R=gmres -json a.mtx
    record '.preconditioner == "ilu" and .iterations == 1'
}

@test "lsmr does not take the fit of scaled rows for A's own" {
    matrix 'coordinate real general' '2 3 4' '1 1 1' '1 2 1' '2 1 100' '2 2 100' >a.mtx
    matrix 'array real general' '2 1' 10001 0 >b.mtx
    matrix 'array real general' '3 1' 0.5 0.5 0 >wanted.mtx
    exits 6 -R=lsmr -M=jacobi -rhs=b.mtx a.mtx
    says 'in the normal equations.*try -M=none'
    exits 0 -R=lsmr -json -rhs=b.mtx -out=x.mtx a.mtx
    record '.preconditioner == "none"'
    same_solution x.mtx wanted.mtx
}

@test "ic shifts its way past a negative pivot" {
    # Kershaw's matrix: definite, but its incomplete factorization is not.
    matrix 'coordinate real symmetric' '4 4 8' '1 1 3' '2 1 -2' '4 1 2' '2 2 3' '3 2 -2' '3 3 3' '4 3 -2' '4 4 3' >a.mtx
    exits 0 -R=cg -M=ic -json a.mtx
    record '.shift > 0 and .shift < 1'
    says 'warning.*shift'
}

@test "the user's factors are used, and checked" {
    matrix 'coordinate real general' '2 2 4' '1 1 4' '1 2 2' '2 1 2' '2 2 10' >a.mtx
    matrix 'coordinate real general' '2 2 3' '1 1 2' '2 1 1' '2 2 3' >l.mtx
    matrix 'coordinate real general' '2 2 1' '2 1 1' >hollow.mtx
    exits 0 -R=cg -lower=l.mtx -json a.mtx
    record '.preconditioner == "given" and .iterations == 1'
    exits 4 -R=gmres -lower=l.mtx -upper=l.mtx a.mtx
    says 'not upper triangular'
    exits 4 -R=cg -lower=hollow.mtx a.mtx
    says 'diagonal in row 1'
    exits 3 -R=cg -lower=l.mtx
    says '2 x 2'
}

@test "mixed precision goes on in double where single cannot" {
    exits 0 -R=cg -precision=mixed -json
    record '.precision == "mixed" and .backward_error <= 1e-10'
    matrix 'coordinate real symmetric' '2 2 3' '1 1 1' '2 1 0.999999999' '2 2 1' >a.mtx
    exits 0 -R=gmres -M=none -precision=mixed -tol=1e-5 -json a.mtx
    record '.precision == "double"'
    exits 6 -R=gmres -M=none -precision=single -tol=1e-5 a.mtx
}

@test "fill that cannot fit is refused" {
    exits 5 -R=cg -fill=100 -memory=40M
    says 'fill|memory'
}

@test "flags without a meaning are refused" {
    for flags in '-R=lu -tol=1e-3' -M=none '-R=cg -restart=5' '-R=cg -M=jacobi -fill=0' '-R=cg -M=none -sweeps=1' \
        '-R=cg -upper=u.mtx' '-R=cg -lower=l.mtx -M=ic' '-R=cg -lower=l.mtx -P=nd' '-R=cg -cond' '-R=cg -tol=0' \
        '-R=cg -tol=nan' '-R=cg -maxit=0' '-R=cg -spmv=ell -backend=cpu'; do
        # shellcheck disable=SC2086 # several flags
        exits 2 $flags
    done
}
