#!/usr/bin/env bats
# What the factors tell beside x, the user's own ordering, and singular systems.
# shellcheck disable=SC2016 # $name in a filter is jq's
load common

# holds CONDITION [STATEMENTS]: in the terms of dense.awk, with a.mtx as A.
holds() {
    awk -f "$ROOT/tests/cli/dense.awk" -f <(echo "BEGIN { A = load(\"a.mtx\"); ${2:-}; exit !($1) }") ||
        fail "not true: $1"
}

# sample KIND [ROWS [COLS]]: writes an unevenly scaled a.mtx, and e.mtx, the identity. The kinds are definite,
# indefinite, hermitian, symmetric (and complex), general, complex and lower. Those that need pivoting get it.
sample() {
    awk -v kind="$1" -v m="${2:-9}" -v n="${3:-${2:-9}}" 'BEGIN {
        is_complex = kind ~ /^(hermitian|symmetric|complex)/
        symmetry = kind ~ /hermitian/ ? kind : kind ~ /definite|symmetric/ ? "symmetric" : "general"
        for (i = 1; i <= m; i++)
            for (j = 1; j <= n && (j <= i || kind ~ /general|complex/); j++) {
                if (i == j ? i % 3 == 0 && kind ~ /indefinite|general/ : (i - j) ^ 2 != 1 && (i + 2 * j) % 4) continue
                scale = 2 ^ (i % 3 + j % 3)
                line[++count] = i " " j " " scale * (i == j ? 9 : (3 * i + j * j) % 5 - 1.5)
                if (is_complex) line[count] = line[count] " " scale * (i == j && kind ~ /hermitian/ ? 0 : j % 3 - 1)
            }
        print "%%MatrixMarket matrix coordinate", is_complex ? "complex" : "real", symmetry "\n" m, n, count
        for (k = 1; k <= count; k++) print line[k]
        print "%%MatrixMarket matrix coordinate pattern general\n" m, m, m >"e.mtx"
        for (i = 1; i <= m; i++) print i, i >"e.mtx"
    }' >a.mtx
}

# Two paths that float apart, of three nodes and of two.
floating() {
    matrix 'coordinate real symmetric' '5 5 8' '1 1 1' '2 2 3' '3 3 2' '2 1 -1' '3 2 -2' '4 4 4' '5 5 4' '5 4 -4' >a.mtx
}

# factors_give PRODUCT [LEFT]: the files in f multiply out to the scaled and permuted A, or to that side.
factors_give() {
    local factor statements='P = picking(load("f/row_order.mtx"), rows[A], load("f/row_scale.mtx"))
        Q = picking(load("f/col_order.mtx"), cols[A], load("f/col_scale.mtx")); E = times(times(P, A), transpose(Q))'
    for factor in f/?.mtx; do statements+="; ${factor:2:1} = load(\"$factor\")"; done
    holds "same($1, ${2:-E}) && is_lower(L) && is_lower(transpose(U R))" "$statements"
}

@test "-factors writes each method's identity, and leaves no factor of the one before" {
    while read -r kind method names product; do
        sample "$kind"
        exits 0 -json -R="$method" -factors=f a.mtx
        record '.factors == "f" and .time.query > 0'
        [[ $(cd f && printf %s ?.mtx) == "$names" ]]
        factors_give "$product"
    done <<'END'
indefinite ldl D.mtxL.mtx times(times(L, D), transpose(L))
definite chol L.mtx times(L, transpose(L))
general lu L.mtxU.mtx times(L, U)
hermitian ldl D.mtxL.mtx times(times(L, D), adjoint(L))
lower tri L.mtxU.mtx times(L, U)
symmetric ldl D.mtxL.mtx times(times(L, D), transpose(L))
complex lu L.mtxU.mtx times(L, U)
END
    sample complex 12 9
    exits 0 -factors=f/ a.mtx
    factors_give 'times(adjoint(R), R)' 'times(adjoint(E), E)'
    sample general 9 12
    exits 0 -factors=f/ a.mtx
    factors_give 'times(adjoint(R), R)' 'times(E, adjoint(E))'
    cd f
    folder_holds R.mtx {row,col}_{order,scale}.mtx
}

@test "-factors keeps the user's own files, and a run that fails changes none" {
    sample definite
    mkdir f
    cp a.mtx f/D.mtx
    exits 0 -factors=f -out=f/x.mtx a.mtx
    cmp a.mtx f/D.mtx
    cp -r f before
    exits 2 -R=ldl -factors=f -out=f/x.mtx a.mtx
    says 'would overwrite f/D.mtx'
    diff -r before f
    for name in {row,col}_{order,scale}.mtx; do
        mkdir g
        cp a.mtx "g/$name"
        exits 2 -factors=g a.mtx
        says "would overwrite g/$name"
        cmp a.mtx "g/$name"
        rm "g/$name"
        rmdir g
    done
    floating
    exits 4 -factors=f a.mtx
    diff -r before f
    exits 4 -factors=new a.mtx
    exits 0 -analyse -factors=new -nullspace=n.mtx a.mtx
    folder_holds a.mtx e.mtx before f
}

@test "no factor or null space may replace an input, nor any output a list" {
    sample definite
    exits 0 -factors=f a.mtx
    seq 9 >list
    for words in 'f/L.mtx -factors=f' 'a.mtx -perm=f/col_order.mtx -factors=f' 'a.mtx -nullspace=a.mtx' \
        'a.mtx -perm=list -out=list' 'a.mtx -schur=list -save=list'; do
        read -ra arguments <<<"$words"
        exits 2 "${arguments[@]}"
        says 'would overwrite an input'
    done
    exits 2 a.mtx -factors=f -out=f/U.mtx
    says 'name the same file'
    exits 1 a.mtx -factors=list
    says 'cannot make the folder list'
}

@test "a batch has a folder of factors for each job, which a search passes over" {
    sample definite
    rm e.mtx
    for _ in first again; do
        exits 0 . -R=chol,lu -factors=. -nullspace=. -logdet
        prints 'matrix .* log\|det\| nullity .*'
        prints '2 runs .*'
    done
    folder_holds a.mtx a.{chol,lu}.{factors,nullspace.mtx}
    [[ -s a.lu.factors/U.mtx && ! -e a.chol.factors/U.mtx ]]
}

@test "-logdet gives the logarithm and the sign, in each style" {
    matrix 'array real general' '2 2' 1 3 2 4 >a.mtx
    exits 0 -json -logdet -precision=single a.mtx
    record '(.logdet - (2 | log) | fabs) < 1e-14 and .det_sign == -1 and .time.query > 0'
    exits 0 -logdet a.mtx
    prints 'log\|det A\| = 0\.69314718055[0-9]*'
    prints 'sign of det A = -1'
    matrix 'array complex general' '2 2' '0 0' '1 0' '-3 -4' '7 7' >a.mtx
    exits 0 -json -logdet -adjoint a.mtx
    record '[.logdet - (5 | log), .det_sign[0] - 0.6, .det_sign[1] + 0.8] | all(fabs < 1e-14)'
    exits 0 -csv -logdet a.mtx
    prints '.*,asked.backend,time.query,logdet,det_sign,det_sign.imaginary,.*'
    prints '.*,1\.6094379124[0-9]*,0\.(6|5999)[0-9]*,0\.(8|7999)[0-9]*,{10},0'
}

@test "-inverse gives the entries that solves for the identity do" {
    for kind in definite indefinite hermitian complex; do
        sample $kind
        spsolve -quiet -adjoint -rhs=e.mtx -out=whole.mtx a.mtx
        exits 0 -adjoint -inverse=diagonal -logdet -out=diagonal.mtx a.mtx
        prints 'forward error: .* the inverse is right to .*'
        prints 'inverse\[8,8\] = .*'
        exits 0 -adjoint -inverse=pattern -out=pattern.mtx a.mtx
        holds 'same(load("diagonal.mtx"), diagonal(Z)) && same(load("pattern.mtx"), masked(Z, adjoint(A)))' \
            'Z = load("whole.mtx")'
    done
}

@test "-inverse=pattern has an entry at a stored zero too" {
    matrix 'coordinate real general' '3 3 6' '1 1 1' '2 2 1' '3 3 1' '2 1 2' '3 2 3' '3 1 0' >a.mtx
    exits 0 -quiet -inverse=pattern -out=- a.mtx
    prints '3 3 6'
    prints '3 1 6'
    exits 0 -quiet -inverse=diagonal -out=- -out-format=text a.mtx
    [[ $output == $'1\n1\n1' ]]
}

@test "-schur gives the inverse of that part of the inverse, in the listed order" {
    matrix 'array integer general' '3 1' 9 3 5 >keep.mtx
    seq 9 -1 1 >order.txt
    while read -ra words; do
        sample "${words[0]}"
        spsolve -quiet -rhs=e.mtx -out=whole.mtx "${words[@]:1}" a.mtx
        exits 0 -json -schur=keep.mtx -out=s.mtx "${words[@]:1}" a.mtx
        record '.rows == 9 and .residual == null and .forward_error < 1e-12 and .time.query > 0'
        holds 'same(times(load("s.mtx"), times(times(K, load("whole.mtx")), transpose(K))), identity(3))' \
            'K = picking(load("keep.mtx"), 9)'
    done <<'END'
definite -digits=10
indefinite -perm=order.txt
hermitian -transpose
complex -adjoint -plot=s.png
END
    exits 0 -schur=keep.mtx -analyse -out=none.mtx a.mtx
    prints 'Schur complement S: 3 x 3, with 6 of the unknowns eliminated'
    prints 'memory needed: .*'
    [[ ! -e none.mtx ]]
}

@test "-schur needs only the interior to be regular, and S stays a matrix" {
    floating
    exits 0 -schur=<(echo 5,1) a.mtx
    prints 'S\[1,1\] = .*'
    exits 4 -schur=<(echo 1) -out=s.npy a.mtx
    says 'singular at row [45];'
    matrix 'array real general' '2 2' 2 3 4 5 >a.mtx
    exits 0 -schur=- -out=s.npy a.mtx < <(matrix 'array integer symmetric' '1 1' 2)
    grep -aq "'shape': (1, 1)" s.npy
    [[ $(od -An -j128 -tf8 s.npy) =~ ^\ *-1$ ]]
}

@test "each back end of two answers the queries" {
    needs_gpu
    sample definite
    exits 0 -json -backend=both -logdet -inverse=diagonal a.mtx
    jq -se 'map(.backend) == ["cpu", "gpu"] and (.[0].logdet - .[1].logdet | fabs) < 1e-12' <<<"$output"
    exits 0 -json -backend=both -schur=<(echo 1 2) -out=s.mtx a.mtx
    jq -se 'map(.backend) == ["cpu", "gpu"] and all(.forward_error < 1e-12)' <<<"$output"
}

@test "-singular gives the nullity, a null space and the solution of least norm" {
    floating
    exits 4 a.mtx
    says ' -singular '
    exits 0 -json -nullspace=n.mtx -logdet -out=x.mtx a.mtx
    record '.nullity == 2 and .inconsistency < 1e-14 and .residual_2norm < 1e-14 and .nullspace == "n.mtx"'
    record 'has("logdet") and .logdet == null and .det_sign == 0'
    holds 'is_zero(times(A, N)) && same(times(adjoint(N), N), identity(2))' 'N = load("n.mtx")'
    same_solution x.mtx <(matrix 'array real general' '5 1' 0.048632677916771819 -0.33333333333333333 \
        0.28470065541656151 0.19098300562505258 -0.19098300562505258)
    exits 0 -singular a.mtx
    prints 'nullity: 2'
    exits 0 -singular -R=qr a.mtx
    [[ $output$stderr != *'one of many'* ]]
}

@test "the default b of -singular suits the transpose too, and a regular A has an empty null space" {
    matrix 'array complex general' '2 2' '1 0' '0 2' '3 0' '0 6' >a.mtx
    exits 0 -json -adjoint -nullspace=n.mtx a.mtx
    holds 'is_zero(times(adjoint(A), N)) && same(times(adjoint(N), N), identity(1))' 'N = load("n.mtx")'
    sample general
    exits 0 -quiet -nullspace=- a.mtx
    [[ $output == "$(matrix 'array real general' '9 0')" ]]
}

@test "the default b of -singular suits many small components" {
    awk 'BEGIN {
        print "%%MatrixMarket matrix coordinate real symmetric"; print 6000, 6000, 10000
        for (i = 1; i < 6000; i += 3) {
            print i, i, 0.1; print i + 1, i + 1, 0.3; print i + 2, i + 2, 0.2
            print i + 1, i, -0.1; print i + 2, i + 1, -0.2
        }
    }' >a.mtx
    exits 0 -json -singular a.mtx
    record '.nullity == 2000 and .inconsistency < 1e-15'
}

@test "-singular judges a complex column as one" {
    floating
    matrix 'array complex general' '5 1' '1 1e-17' '0 1e-17' '-1 1e-17' '0 1e-17' '0 1e-17' >b.mtx
    exits 0 -json -singular -rhs=b.mtx a.mtx
    record '.inconsistency < 1e-16 and .forward_error < 1e-13'
    matrix 'array complex general' '5 1' '1 0' '0 0' '-1 0' '0 1' '0 1' >b.mtx
    exits 4 -json -singular -rhs=b.mtx a.mtx
    record '(.inconsistency - (0.5 | sqrt) | fabs) < 1e-12'
}

@test "an inconsistent b exits 4 and says by how much" {
    floating
    printf '%s\n' 0 0 0 1 0 >b.txt
    exits 4 -json -nullspace=n.mtx -rhs=b.txt -out=x.mtx a.mtx
    record '.status == "inconsistent" and .nullity == 2 and (.inconsistency - (0.5 | sqrt) | fabs) < 1e-12'
    folder_holds a.mtx b.txt
    exits 4 -force -nullspace=n.mtx -rhs=b.txt -out=x.mtx a.mtx
    prints 'inconsistency of b: 7.071068E-01'
    folder_holds a.mtx b.txt n.mtx x.mtx
}

@test "a fit's record has the residual's 2-norm and the dropped columns, as -base counts" {
    matrix 'array real general' '4 3' 1 0 0 0 0 0 0 0 0 0 0 0 >a.mtx
    printf '%s\n' 9 0 3 4 >b.txt
    exits 0 -json -rhs=b.txt a.mtx
    record '.dropped_columns == [2, 3] and (.residual_2norm - 5 | fabs) < 1e-14'
    exits 0 -csv -base=0 -rhs=b.txt a.mtx
    prints '.*,5\.0,"1 2",{6},0'
    exits 0 -rhs=b.txt a.mtx
    prints 'dropped columns: 2 3'
    prints '2-norm of the residual: 5.000000E\+00'
    exits 0 -json "$SAMPLES/tall.mtx"
    record '.dropped_columns == []'
}

@test "-perm is obeyed, however its file was saved" {
    # An arrow has no fill if its hub comes last.
    matrix 'coordinate real symmetric' '4 4 7' '1 1 9' '2 2 2' '3 3 2' '4 4 2' '2 1 1' '3 1 1' '4 1 1' >a.mtx
    exits 0 -json -perm=<(seq 4) a.mtx
    record '.ordering == "given" and .asked.ordering == "given" and .factor_nnz == 10'
    spsolve -quiet -factors=f -P=symamd a.mtx
    matrix 'coordinate real general' '4 4 4' '1 1 1' '2 2 1' '3 3 1' '4 4 1' >e.mtx
    spsolve -quiet -rhs=<(seq 4 -1 1) -out=order.npy e.mtx
    for file in f/col_order.mtx order.npy; do
        exits 0 -json -perm=$file a.mtx
        record '.factor_nnz == 7'
    done
    for text in '4\n3\n2\n1' '\xef\xbb\xbf4\r\n3\r\n\r\n2\r\n1\r\n' '# mine\nindex\n4\n3 %% c\n2\n1\n' '4,3,2,1' \
        '4 3\t2 1\n' '4.000e+00\n3.000e+00\n2.000e+00\n1.000e+00\n' ',0\n0,4\n1,3\n2,2\n3,1\n'; do
        exits 0 -json -perm=<(printf %b "$text") a.mtx
        record '.factor_nnz == 7'
    done
    exits 0 -json -base=0 -perm=<(echo 1 0) <(matrix 'array real general' '3 2' 1 2 3 4 5 7)
    record '.method == "qr" and .ordering == "given"'
}

@test "a faulty list exits 3, with the cause and the remedy" {
    matrix 'array real general' '3 3' 4 1 0 1 4 1 0 1 4 >a.mtx
    while IFS='|' read -r flags text message; do
        printf %b "$text" >list
        read -ra words <<<"$flags"
        exits 3 "${words[@]}" list a.mtx
        says "^spsolve: list.*$message"
    done <<'END'
-perm|1\n2|length of 2, but there are 3 .*list each of them once
-perm|3\n1\n2\n3|length of 4.*header or a count
-perm|1\n2\n1|lists 1 twice; list each unknown once
-perm|0\n1\n2|lists 0, .*add 1 to each index, or give -base=0
-base=0 -perm|1\n2\n3|lists 3, .*subtract 1
-schur|1\n2.5|:2: "2.5" is not a whole number
-schur|%%MatrixMarket matrix array real general\n1 1\n1.5|entry 1 is 1.5, but an index must be a whole number
-schur|7|lists 7, .*belongs to this matrix
-schur|1\n0\n1|rather than a 0 or 1 for each
-schur|1 2\n3 1|2 x 2 numbers; write one index on each line
-schur|[1 2 3\n2|does not begin with an index
-schur|node\nn/a\n2|:2: an index is missing
-schur|1\r\n#N/A\r\n2|:2: an index is missing
-schur|# none|lists no index
END
}

@test "flags that these cannot go with are refused" {
    while IFS='|' read -r flags message; do
        read -ra words <<<"$flags"
        exits 2 "${words[@]}"
        says "$message"
    done < <(
        for flag in -perm=p -schur=p -logdet -inverse=diagonal -factors=f -singular -nullspace=n; do
            echo "$flag -R=lu,gmres|${flag%=*} has no meaning for -R=gmres"
            echo "$flag -info|so ${flag%=*} has no meaning"
            [[ $flag == *=p ]] || echo "$flag -schur=p|only a part of A, so ${flag%=*} "
        done
        cat <<'END'
-logdet -R=qr|-logdet has no meaning for -R=qr
-inverse=pattern -R=qr|-inverse has no meaning for -R=qr
-schur=p -R=qr|needs -R=auto, chol, ldl or lu
-schur=p -R=tri|needs -R=auto, chol, ldl or lu
-schur=p -rhs=b|solves for no b
-schur=p -cond|solves for no b
-schur=p -force|fewer -digits
-inverse=diagonal -force|fewer -digits
-inverse=diagonal -rhs=b|take the place of x
-inverse=pattern -out=z.npy|only as Matrix Market
-inverse=pattern -out=z -out-format=text|only as Matrix Market
-perm=p -P=nd|-P or -perm
-perm=p -R=tri|does not reorder
-factors=-|takes a folder
-perm=- -schur=-|standard input
-perm=- a.mtx b.mtx|standard input
-out=- -nullspace=-|standard output
-nullspace=n -R=chol,lu|in a batch -nullspace takes a folder
END
    )
    for flag in -logdet -inverse=diagonal -schur=p -nullspace=n; do
        exits 4 $flag "$SAMPLES/tall.mtx"
        says "${flag%=*} needs a square matrix"
    done
    folder_holds
}
