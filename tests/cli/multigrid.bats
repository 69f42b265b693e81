#!/usr/bin/env bats
# The flags, files and reports of multigrid, MINRES and LSMR.
# shellcheck disable=SC2016 # the variables in quotes are jq's
load common

# A plane truss on a grid of 80 x 8 nodes, held at one end: k.mtx, and its nodes and rigid motions as tables.
truss() {
    awk 'function bar(p, q, dx, dy,   i, j, d, k) {
             d[0] = dx; d[1] = dy
             for (i = 0; i < 2; i++) for (j = 0; j < 2; j++) {
                 k = d[i] * d[j]
                 if (p >= 0) print 2 * p + i + 1, 2 * p + j + 1, k ORS 2 * p + i + 1, 2 * q + j + 1, 0 - k
                 if (p >= 0) print 2 * q + i + 1, 2 * p + j + 1, 0 - k
                 print 2 * q + i + 1, 2 * q + j + 1, k
             }
         }
         BEGIN { for (n = 0; n < 640; n++) {
             x = int(n / 8); y = n % 8
             print x, y >"nodes.txt"
             print 1, 0, 0 - y ORS 0, 1, x >"motions.txt"
             bar(n - 8, n, 1, 0)
             if (y > 0) { bar(n - 1, n, 0, 1); bar(n - 9, n, 1, 1) }
             if (y < 7) bar(x ? n - 7 : -1, n, 1, -1)
         } }' >entries
    { matrix 'coordinate real general' "1280 1280 $(wc -l <entries)" && cat entries; } >k.mtx
}

@test "-M=amg reports its levels in every style, and other preconditioners none" {
    exits 0 -R=cg -M=amg
    prints 'multigrid: [2-9] levels, operator complexity [12]\.[0-9]{2}'
    exits 0 -R=cg -M=amg -tol=1e-8 -json
    record '.preconditioner == "amg" and .iterations <= 25 and .levels > 1 and .complexity > 1'
    exits 0 -R=cg -M=amg,ic -csv
    prints '.*,levels,complexity,given_up,given_up_for,streamed_bytes'
    prints '.*,amg,.*,[2-9],[12]\.[0-9]+,,,0'
    prints '.*,ic,.*,,,,,0'
}

@test "-coords and -modes choose multigrid, and save iterations" {
    truss
    exits 0 k.mtx -R=chol -out=wanted.mtx
    exits 0 k.mtx -R=cg -M=amg -tol=1e-7 -json
    local plain=$output
    for flag in -coords=nodes.txt -modes=motions.txt; do
        exits 0 k.mtx -R=cg "$flag" -tol=1e-7 -json -out=x.mtx
        record --argjson plain "$plain" '.preconditioner == "amg" and .iterations < $plain.iterations'
        same_solution x.mtx wanted.mtx 1e-6
    done
    exits 0 k.mtx -R=lu,cg -M=ic,amg -coords=nodes.txt -tol=1e-7
}

@test "coordinates give the same x however they were saved" {
    truss
    { printf '\xef\xbb\xbfx,y\r\n' && sed 's/ /,/; s/$/\r/' nodes.txt; } >nodes.csv
    { matrix 'array real general' '640 2' && cut -d' ' -f1 nodes.txt && cut -d' ' -f2 nodes.txt; } | gzip >nodes.gz
    { printf '# name: %s\n# type: matrix\n# rows: 640\n# columns: 2\n' velocity && sed 's/.*/1 1/' nodes.txt &&
        printf '# name: %s\n# type: matrix\n# rows: 640\n# columns: 2\n' coords && cat nodes.txt; } >octave.txt
    exits 0 k.mtx -R=cg -tol=1e-7 -coords=- -out=wanted.mtx <nodes.txt
    for file in nodes.csv nodes.gz octave.txt; do
        exits 0 k.mtx -R=cg -tol=1e-7 -coords="$file" -out=x.mtx
        cmp x.mtx wanted.mtx
    done
}

@test "coordinates and modes that do not suit A are refused" {
    truss
    tail -n +2 nodes.txt >few.txt
    exits 3 k.mtx -R=cg -coords=few.txt
    says '-coords has 639 nodes.*-modes'
    paste nodes.txt nodes.txt >wide.txt
    exits 3 k.mtx -R=cg -coords=wide.txt
    says 'wide.txt.*640 x 4'
    exits 3 k.mtx -R=cg -modes=nodes.txt
    says 'nodes.txt.*1280 unknowns'
    sed '5s/.*/nan 1/' nodes.txt >nan.txt
    exits 3 k.mtx -R=cg -coords=nan.txt
    says 'nan.txt:5'
    exits 3 k.mtx -R=cg -coords=absent.txt
}

@test "no output replaces them" {
    truss
    cp nodes.txt kept.txt
    for flag in coords modes; do
        exits 2 k.mtx -R=cg -$flag=nodes.txt -out=./nodes.txt
        says 'would overwrite an input'
    done
    cmp nodes.txt kept.txt
}

@test "flags that have no meaning beside these are refused" {
    local flags
    for flags in '-coords=c' '-R=cg -coords=c -modes=m' '-R=cg -M=ic -coords=c' '-R=cg -lower=l -modes=m' \
        '-R=cg -M=amg -fill=1' '-R=cg -coords=c -sweeps=1' '-R=cg -M=given' '-R=cg -M=amg,' '-R=minres -restart=5' \
        '-R=lsmr -M=ic' '-R=lsmr -P=nd' '-R=lsmr -coords=c' '-R=lsmr -fill=1' '-R=lsmr -logdet'; do
        # shellcheck disable=SC2086
        exits 2 $flags
    done
}

@test "Cholesky factors that cannot fit name the multigrid command, and others do not" {
    awk 'BEGIN { n = 20000; print "%%MatrixMarket matrix coordinate real symmetric\n" n, n, 2 * n - 1
                 for (i = 1; i <= n; i++) print i, i, n (i > 1 ? ORS i " 1 1" : "") }' >arrow.mtx
    exits 5 arrow.mtx -backend=cpu -P=none -memory=1G
    says 'try -R=cg -M=amg'
    exits 0 arrow.mtx -R=cg -M=amg -memory=1G
    for flag in -R=lu -logdet; do
        exits 5 arrow.mtx -backend=cpu -P=none -memory=1G "$flag"
        # shellcheck disable=SC2154
        [[ $stderr != *amg* ]]
    done
}

@test "-R=minres and -R=lsmr give what the direct methods do" {
    matrix 'array real symmetric' '3 3' 0 1 2 -3 1 4 >indefinite.mtx
    matrix 'array real general' '4 2' 1 1 1 1 1 4 9 16 >tall.mtx
    for pair in minres:indefinite lsmr:indefinite lsmr:tall; do
        exits 0 "${pair#*:}.mtx" -out=wanted.mtx
        exits 0 "${pair#*:}.mtx" -R="${pair%:*}" -out=x.mtx
        same_solution x.mtx wanted.mtx 1e-8
    done
    prints '2-norm of the residual: .*'
    prints 'backward error: .* iterations?'
    exits 0 indefinite.mtx -R=gmres,lsmr -P=symrcm -fill=1
}

@test "a first guess for LSMR has a row for each unknown, and a wild one excuses nothing" {
    matrix 'array real general' '4 2' 1 1 1 1 1 4 9 16 >tall.mtx
    exits 0 tall.mtx -out=wanted.mtx
    printf '%s\n' 1 2 >two.txt
    exits 0 tall.mtx -R=lsmr -x0=two.txt -out=x.mtx
    same_solution x.mtx wanted.mtx 1e-8
    printf '%s\n' 1 2 3 4 >four.txt
    exits 3 tall.mtx -R=lsmr -x0=four.txt
    says 'x0 is 4 x 1, but the system has 2 unknowns'
    exits 0 tall.mtx -R=lsmr -transpose -x0=four.txt
    matrix 'array real general' '3 2' 0.1 0.7 1.3 0.3 2.1 3.9 >deficient.mtx
    printf '%s\n' 3e20 -1e20 >wild.txt
    exits 6 deficient.mtx -R=lsmr -M=none -x0=wild.txt
}

@test "on an indefinite A, CG blames A, and MINRES blames multigrid" {
    awk 'BEGIN { n = 1600; print "%%MatrixMarket matrix coordinate real symmetric\n" n, n, 3 * n - 80
                 for (i = 1; i <= n; i++) {
                     print i, i, 3.6
                     if (i % 40 != 1) print i, i - 1, -1
                     if (i > 40) print i, i - 40, -1
                 } }' >helmholtz.mtx
    exits 4 helmholtz.mtx -R=cg -M=amg
    says 'A is not positive definite.*-R=minres'
    exits 4 helmholtz.mtx -R=minres -M=amg
    says 'the preconditioner is not positive definite.*try -M=auto'
    exits 0 helmholtz.mtx -R=minres -M=auto
    yes 1 | head -1600 >ones.txt
    exits 0 helmholtz.mtx -R=minres -modes=ones.txt
}

@test "LSMR gives up the least norm only under -M=jacobi" {
    # Columns in 30 units, the last a multiple of the first.
    awk 'BEGIN { print "%%MatrixMarket matrix coordinate real general\n32 31 62"
                 for (j = 1; j <= 30; j++) print j, j, 3 * 1.5 ^ j ORS j + 1, j, 1.5 ^ j
                 print 1, 31, 36 ORS 2, 31, 12 }' >deficient.mtx
    exits 6 deficient.mtx -R=lsmr -maxit=40 -out=x.mtx
    says 'rank deficient.*-M=jacobi.*any least-squares solution'
    [[ ! -e x.mtx ]]
    exits 0 deficient.mtx -R=lsmr -maxit=40 -M=jacobi
}

@test "the report says why -M=auto has left its first choice" {
    matrix 'array real general' '2 2' 0 2 1 0 >swap.mtx
    exits 0 swap.mtx -R=gmres
    prints 'first choice ilu was given up: it met a zero pivot'
    exits 0 swap.mtx -R=gmres -json
    record '.given_up == "ilu" and .given_up_for == "zero_pivot"'
}
