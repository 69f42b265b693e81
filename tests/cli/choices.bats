#!/usr/bin/env bats
# What a batch is run for: to compare choices, or to sweep over values.
load common

# step NAME FROM AWK: a sample with other values. The program sees each entry, and may change it.
step() {
    awk -v CONVFMT=%.17g "!/^%/ && sized++ { $3 } { print }" "$SAMPLES/$2.mtx" >"$1.mtx"
}

# sweeps REUSED ARGUMENT...: the batch of all steps reuses these analyses, and gives the bits of single runs.
sweeps() {
    exits 0 -json -out=x/ step*.mtx "${@:2}"
    [[ $(jq -j 'if .analysis_reused then "y" else "n" end' <<<"$output") == "$1" ]] || fail "not $1"
    for file in step*.mtx; do
        spsolve -quiet -out=alone/ "$file" "${@:2}"
    done
    diff -r x alone
    rm -r x alone
}

# shellcheck disable=SC2016 # the fields are awk's
@test "matrices of one pattern share their analysis, and keep their bits" {
    for sample in lap2D_5pt_n100 indefinite unsymmetric hermitian tall wide; do
        for k in 1 2 3; do
            step step$k $sample "s = (1 + \$1 % 3 * $k / 90) * (1 + \$2 % 3 * $k / 90); \$3 *= s; if (NF > 3) \$4 *= s"
        done
        sweeps nyy
        sweeps nnyyyy -P=symamd,nd
    done
}

# shellcheck disable=SC2016
@test "values that would change the analysis get their own" {
    step step1 unsymmetric ''
    step step2 unsymmetric 'if ($1 == 5 && $2 != 5) $3 = 0'
    step step3 unsymmetric 'if ($1 == $2 && $1 % 2) $3 = 1e-9'
    step step4 unsymmetric 'if ($1 == $2 && $1 % 2) $3 = 1e-9'
    step step5 unsymmetric '$1 = $1 % 100 + 1'
    sweeps nnnyn -R=lu
}

@test "-M and -precision take lists, and a direct method runs once for all preconditioners" {
    exits 0 -json -R=chol,cg -M=jacobi,auto -fill=1 -precision=double,mixed -out=x/ "$SAMPLES/hermitian.mtx"
    [[ $(jq -r '[.asked.method, .asked.preconditioner, .preconditioner, .asked.precision] | join(":")' <<<"$output" | xargs) == \
        'chol:::double chol:::mixed cg:jacobi:jacobi:double cg:jacobi:jacobi:mixed cg:auto:ic:double cg:auto:ic:mixed' ]]
    (cd x && folder_holds hermitian.{chol,cg.jacobi,cg.auto}.{double,mixed}.x.mtx)
}

@test "a row says what was asked for and what was used" {
    exits 0 -R=auto,cg -P=auto,symrcm "$SAMPLES/hermitian.mtx"
    prints 'matrix .*method +ordering +precond .*factor +iters +seconds +error +status'
    prints 'hermitian .*auto:chol +auto:symamd +- +[0-9]+ +- .* ok'
    prints 'hermitian .*cg +symrcm +auto:ic +[0-9]+ +[0-9]+ .* ok'
}

@test "every table fits 80 columns" {
    cp "$SAMPLES/indefinite.mtx" a_very_long_name_for_step_number_0001.mtx
    cp "$SAMPLES/tall.mtx" 行列行列行列行列行列行列行列行列行列.mtx
    lists='-R=auto,chol,bicgstab -P=auto,nd -M=auto,parilu -precision=single,mixed -cond'
    for flags in '' -info -R=chol '-R=cg -M=ic,sgs' '-analyse -R=chol,lu' "$lists" "$lists -analyse"; do
        read -ra words <<<"$flags"
        spsolve "${words[@]}" . >table.txt 2>/dev/null || true
        (($(LC_ALL=C.UTF-8 wc -L <table.txt) <= 80)) || fail "$(<table.txt)"
        grep -q '^a.*\.\..*01 ' table.txt
    done
}

@test "the summary counts the wins, and -profile draws them" {
    exits 4 -analyse -R=chol -P=none,symamd -profile=profile.png "$SAMPLES"/{lap2D_5pt_n100,hermitian,tall}.mtx
    prints 'choice +counted +fewest flops +vs best'
    prints '-P=none +2 +0 +[0-9.]+x'
    prints '-P=symamd +2 +2 +1.00x'
    [[ $(head -c 4 profile.png) == $'\x89PNG' ]]
    exits 0 -json -R=chol,lu "$SAMPLES"/{lap2D_5pt_n100,hermitian}.mtx
    (($(awk '/^-R=/ { wins += $3 } END { print wins }' <<<"$stderr") == 2))
}

@test "-profile needs choices and a picture's name, and harms no input" {
    exits 2 -profile=p.png "$SAMPLES"
    exits 2 -profile=A.mtx -R=lu,qr "$SAMPLES"
    cp "$SAMPLES/tall.mtx" A.png
    exits 2 -profile=A.png -R=lu,qr A.png
    says 'would overwrite the matrix'
    exits 1 -profile=absent/p.png -R=lu,qr "$SAMPLES"
    [[ -z $output ]]
    folder_holds A.png
}

@test "b in place of a second matrix gets a hint" {
    exits 0 "$SAMPLES"/unsymmetric{,_b}.mtx
    says 'warning: .* give -rhs=.*unsymmetric_b.mtx'
    exits 0 "$SAMPLES"/{unsymmetric,tall}.mtx
    [[ -z $stderr ]]
}

@test "only a near flag or keyword is suggested" {
    for case in '-tolerance|mean -tol\?' '-jsno|mean -json\?' '-P=amd|mean -P=symamd\?' '-verbose|-help lists' \
        '-x|-help lists' '-R=svd|which takes auto, chol, .* or lsmr$'; do
        exits 2 "${case%%|*}"
        says "${case#*|}"
    done
}
