#!/usr/bin/env bats
# Files in and out.
load common

@test "-rhs and -out solve for each column" {
    exits 0 "$SAMPLES/unsymmetric.mtx" -rhs="$SAMPLES/unsymmetric_b.mtx" -out=x.mtx
    folder_holds x.mtx
    [[ $(head -n 1 x.mtx) == '%%MatrixMarket matrix array real general' ]]
    matrix 'array real general' '100 2' "$(printf '1\n%.0s' {1..100})" {1..100} >wanted.mtx
    same_solution x.mtx wanted.mtx
}

@test "-out keeps every bit" {
    matrix 'coordinate real general' '2 2 2' '1 1 1' '2 2 1' >identity.mtx
    matrix 'array real general' '2 1' 0.30000000000000004 1.0000000000000002 >b.mtx
    exits 0 identity.mtx -rhs=b.mtx -out=x.mtx
    [[ $(tail -n 2 x.mtx | jq -s '. == [0.30000000000000004, 1.0000000000000002]') == true ]]
}

@test "-out=- moves the report to standard error" {
    exits 0 -R=chol -out=x.mtx
    exits 0 -R=chol -out=-
    [[ $output == "$(<x.mtx)" ]]
    says '^x\[9999\] = '
    exits 0 -R=chol -out=- -json
    [[ $output == "$(<x.mtx)" ]]
    output=$stderr record '.status == "ok"'
}

@test "-save writes the matrix that was read" {
    for sample in hermitian indefinite wide; do
        exits 0 "$SAMPLES/$sample.mtx" -save=a.mtx -out=x.mtx
        exits 0 a.mtx -out=again.mtx
        cmp x.mtx again.mtx
    done
}

@test "-save=- moves the report to standard error" {
    exits 0 -info -save=- "$SAMPLES/tall.mtx"
    [[ ${lines[0]} == %%MatrixMarket* && $output != *sparse* ]]
    says '^sparse matrix A is 150 x 100'
}

@test "the default matrix is the sample" {
    exits 0 -info -save=default.mtx
    exits 0 -info -save=sample.mtx "$SAMPLES/lap2D_5pt_n100.mtx"
    cmp default.mtx sample.mtx
}

@test "compressed input is known by content, from a file or a pipe" {
    exits 0 "$SAMPLES/unsymmetric.mtx" -out=x.mtx
    for compressor in cat gzip xz bzip2 zstd; do
        "$compressor" <"$SAMPLES/unsymmetric.mtx" >a.dat
        exits 0 a.dat -out=from-file.mtx
        exits 0 -file - -out=from-pipe.mtx < <(cat a.dat)
        cmp x.mtx from-file.mtx
        cmp x.mtx from-pipe.mtx
    done
}

@test "compression may be nested, but not without end" {
    exits 0 "$SAMPLES/unsymmetric.mtx" -out=x.mtx
    gzip <"$SAMPLES/unsymmetric.mtx" | xz | gzip | gzip | zstd >nested
    exits 0 nested -out=nested.mtx
    cmp x.mtx nested.mtx
    for _ in {1..20}; do
        gzip <nested >deeper
        mv deeper nested
    done
    exits 3 nested
    says 'packed too many times'
}

@test "a wrong checksum exits 3, from a file or a pipe" {
    gzip <"$SAMPLES/lap3D_7pt_n20.mtx" >A.gz
    cp "$SAMPLES/tall.mtx" A.mtx
    cp "$SAMPLES/lap3D_7pt_n20.mtx" A_notes.txt
    tar czf A.tgz A.mtx A_notes.txt
    for file in A.gz A.tgz; do
        { head -c -8 $file && printf '\0\0\0\0' && tail -c 4 $file; } >bad
        exits 3 bad
        says 'cannot read bad: .*damaged.*incorrect data check'
        exits 3 - < <(cat bad)
        says 'cannot read standard input: .*damaged'
    done
}

@test "an endless compressed stream that is no text is refused" {
    exits 3 - < <(yes | tr y '\0' | zstd -1)
    says 'NUL bytes'
}

@test "-base=0 applies to the matrix and the right-hand side" {
    matrix 'coordinate real general' '2 2 2' '0 0 2' '1 1 4' >a.mtx
    matrix 'coordinate real general' '2 1 1' '0 0 6' >b.mtx
    exits 3 a.mtx
    exits 0 -base=0 a.mtx -rhs=- <b.mtx
    prints 'sparse matrix A is 2 x 2 with 2 nonzeros, base=0'
    prints 'x\[0\] = 3\.000000E\+00'
}

@test "the right-hand side has the rows of the operator" {
    exits 3 "$SAMPLES/tall.mtx" -rhs="$SAMPLES/unsymmetric_b.mtx"
    says 'unsymmetric_b\.mtx.*100.*150'
    exits 0 "$SAMPLES/tall.mtx" -rhs="$SAMPLES/unsymmetric_b.mtx" -transpose -out=x.mtx
    exits 0 "$SAMPLES/wide.mtx" -rhs="$SAMPLES/unsymmetric_b.mtx" -out=wanted.mtx
    same_solution x.mtx wanted.mtx
}

@test "so has the default one" {
    exits 0 "$SAMPLES/wide.mtx" -adjoint -out=x.mtx
    exits 0 "$SAMPLES/tall.mtx" -out=wanted.mtx
    same_solution x.mtx wanted.mtx
}

@test "bad input is named by file, line and cause" {
    matrix 'coordinate real general' '2 2 2' '1 1 1' '2 3 1' >a.mtx
    exits 3 a.mtx
    says 'a\.mtx.*(line |:)4\b.*3'
    exits 3 absent.mtx
    says 'absent\.mtx.*no such file'
}

@test "a system without unknowns is solved" {
    exits 0 -json -out=x.mtx - < <(matrix 'coordinate real general' '0 0 0')
    record '.status == "ok" and .rows == 0'
    [[ $(tail -n 1 x.mtx) == '0 1' ]]
}

@test "x has the same bits for any number of threads" {
    for run in {chol,ldl,lu,qr}:lap3D_7pt_n20 auto:{indefinite,complex_symmetric,wide,triangular}; do
        for threads in 1 2 7; do
            exits 0 -R="${run%:*}" -threads=$threads -out=$threads.mtx "$SAMPLES/${run#*:}.mtx"
            cmp 1.mtx $threads.mtx
        done
    done
}
