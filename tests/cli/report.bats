#!/usr/bin/env bats
# The text report.
load common

NUMBER='[0-9]\.[0-9]{6}E[-+][0-9]{2}'
SECONDS_FIELD='[ 0-9]{3}\.[0-9]{6}'

reports_the_default_system() {
    prints 'sparse matrix A is 10000 x 10000 with 49600 nonzeros, base=1'
    prints "\([CG]PU\) \|b - A\*x\| = $NUMBER"
    prints '\([CG]PU\) \|A\| = 8\.000000E\+00'
    prints '\([CG]PU\) \|x\| = 1\.136492E\+03'
    prints '\([CG]PU\) \|b\| = 1\.999900E\+00'
    prints '\([CG]PU\) \|b - A\*x\|/\(\|A\|\*\|x\| \+ \|b\|\) = [1-9]\.[0-9]{6}E-1[6-9]'
    prints 'forward error: [1-9]\.[0-9]{6}E-16, so x is right to 15 digits'
    [[ ${lines[-10]} == 'x[9990] = 3.000016E+01' && ${lines[-1]} == 'x[9999] = 5.147265E+00' ]]
}

solves_the_sample_in_every_order() {
    for ordering in none symrcm symamd metis nd; do
        exits 0 -R="$1" -P="$ordering" -file="$SAMPLES/lap2D_5pt_n100.mtx"
        reports_the_default_system
        prints "method $1, ordering $ordering, .*"
        prints "timing $1: [CG]PU = $SECONDS_FIELD sec"
    done
}

@test "without arguments it solves the default system" {
    run -0 --separate-stderr "$SPSOLVE"
    reports_the_default_system
    [[ -z $stderr ]]
}

@test "chol solves the sample in every order" { solves_the_sample_in_every_order chol; }
@test "ldl solves the sample in every order" { solves_the_sample_in_every_order ldl; }
@test "lu solves the sample in every order" { solves_the_sample_in_every_order lu; }
@test "qr solves the sample in every order" { solves_the_sample_in_every_order qr; }

@test "the label says where the system was solved" {
    exits 0 -R=chol
    prints "\(${BACKEND^^}\) \|x\| = .*"
    prints "timing chol: ${BACKEND^^} = .*"
}

@test "a short x is printed whole" {
    exits 0 - < <(matrix 'coordinate real general' '2 2 2' '1 1 2' '2 2 -3')
    [[ ${lines[-3]} == timing* && ${lines[-2]} == 'x[0] = 5.000000E-01' && ${lines[-1]} == 'x[1] = -5.000000E-01' ]]
}

@test "a complex x shows both parts" {
    exits 0 - < <(matrix 'coordinate complex general' '1 1 1' '1 1 1 1')
    prints 'x\[0\] = 5\.000000E-01-5\.000000E-01i'
}

@test "of several solutions the first is shown" {
    exits 0 "$SAMPLES/unsymmetric.mtx" -rhs="$SAMPLES/unsymmetric_b.mtx"
    prints 'the first of 2 solutions:'
    [[ ${lines[-1]} == 'x[99] = 1.000000E+00' ]]
}

@test "inertia, rank and condition appear where they apply" {
    exits 0 "$SAMPLES/indefinite.mtx" -cond
    prints 'inertia: 100 positive, 50 negative, 0 zero'
    prints "condition number, 1-norm estimate: $NUMBER"
    exits 0 "$SAMPLES/tall.mtx"
    prints 'rank: 100'
    [[ $output != *inertia* && $output != *condition* ]]
}

@test "-analyse predicts and stops" {
    exits 0 -analyse -R=chol
    prints 'factor: [0-9]+ entries, .* flops'
    prints 'memory needed: .*iB.*'
    [[ $output != *'x['* && $output != *timing* ]]
}

@test "-info describes and stops" {
    exits 0 -info "$SAMPLES/tall.mtx"
    prints 'sparse matrix A is 150 x 100 with 560 nonzeros, base=1'
    [[ $output != *'x['* && $output != *factor* ]]
}

@test "-info names the method that auto then takes" {
    [[ $(spsolve -json -info "$SAMPLES" | jq -r .description.auto_method) == \
        "$(spsolve -json "$SAMPLES" | jq -r .method)" ]]
    exits 0 -info "$SAMPLES/unsymmetric.mtx"
    prints '-R=auto picks lu'
}

@test "-quiet prints nothing" {
    exits 0 -quiet -R=chol
    [[ -z $output && -z $stderr ]]
}

@test "a rank-deficient system warns, even under -quiet" {
    exits 0 -quiet -R=qr - < <(matrix 'array real general' '3 2' 1 2 3 2 4 6)
    says '^spsolve: warning: .*rank 1 of 2'
}

@test "a failure prints no solution" {
    exits 4 -R=chol "$SAMPLES/indefinite.mtx"
    [[ $output != *'x['* ]]
}
