#!/usr/bin/env bats
# Files as other programs write them. Each must give the bits that the Matrix Market files give.
load common

FILES=$ROOT/tests/files

# gives A|Z ARGUMENT...: x is that of the real or the complex system.
gives() {
    local -A rhs=([A]=b [Z]=c)
    [[ -e $1.x ]] || spsolve -quiet "$FILES/$1.mtx" -rhs="$FILES/${rhs[$1]}.mtx" -out="$1.x"
    spsolve -quiet -out=found.x "${@:2}"
    cmp found.x "$1.x" || fail "another x from $*"
}

# table TEXT: b.txt holds that, after printf's escapes; and I.mtx is the identity of order 3.
table() {
    matrix 'coordinate pattern general' '3 3 3' '1 1' '2 2' '3 3' >I.mtx
    printf '%b' "$1" >b.txt
}

# reads TEXT X: the table holds these rows.
reads() {
    table "$1"
    exits 0 -quiet I.mtx -rhs=b.txt -out=- -out-format=text
    [[ ${output//$'\n'/|} == "$2" ]] || fail "$1 gave $output"
}

# refuses TEXT REGEX
refuses() {
    table "$1"
    exits 3 I.mtx -rhs=b.txt
    says "$2"
}

# big_endian FORMAT NUMBER...: as Perl's pack writes them.
big_endian() {
    perl -e 'print pack(shift, @ARGV)' "$@"
}

@test "matrices and vectors of SciPy, Octave and PETSc" {
    for file in "$FILES"/*/A_*; do gives A "$file" -rhs="$FILES/b.mtx"; done
    for file in "$FILES"/*/Z_*; do gives Z "$file" -rhs="$FILES/c.mtx"; done
    for file in "$FILES"/*/b[._]*; do gives A "$FILES/A.mtx" -rhs="$file"; done
    for file in "$FILES"/*/c.*; do gives Z "$FILES/Z.mtx" -rhs="$file"; done
    awk 'NR > 3 { print 8 * $1 }' "$FILES/b.mtx" >eight_b.txt
    cmp <(spsolve -quiet "$FILES/A.mtx" -rhs=eight_b.txt -out=-) \
        <(spsolve -quiet "$FILES/A.mtx" -rhs="$FILES/scipy/eight_b_int16.npy" -out=-)
}

@test "a file that holds a whole system serves as both, compressed and through a pipe too" {
    mkdir temporary
    for file in "$FILES"/*/{system,problem}.*; do
        gives A "$file" -rhs=bundled
        gives A "$file" -rhs="$file"
        gzip <"$file" | TMPDIR=temporary gives A - -rhs=bundled
    done
    for file in "$FILES"/*/complex_system.*; do gives Z "$file" -rhs="$file"; done
    rmdir temporary
}

@test "of several variables, the user chooses" {
    several=$FILES/scipy/several.mat
    exits 3 "$several"
    says 'several matrices \(K, M\); choose one with -variable=NAME'
    gives A "$several" -variable=K -rhs="$FILES/b.mtx"
    gives Z "$several" -variable=M -rhs="$FILES/c.mtx"
    gives A "$FILES/octave/problem.mat" -variable=Problem -rhs=bundled
    exits 3 "$several" -variable=Q
    says 'no matrix called Q, but only K, M, f, u'
    gives A "$several" -variable=K -rhs=bundled
    exits 3 "$several" -variable=K -R=gmres -x0="$several"
    says 'any of f, u could be meant'
    exits 3 "$FILES/octave/A_full.txt" -rhs=bundled
    says 'no right-hand side comes with'
}

@test "no variable stands in for one that cannot be read" {
    exits 3 "$FILES/scipy/pickled.npz"
    says 'several matrices \(K, M\)'
    exits 3 "$FILES/scipy/pickled.npz" -variable=K
    says 'pickled.npz\(K\): it holds pickled'
    exits 3 "$FILES/octave/range.txt" -variable=A -rhs=bundled
    says 'range.txt\(b\): it is a range'
    exits 3 "$FILES/octave/range.txt" -variable=P
    says 'it is a permutation'
    exits 3 "$FILES/octave/logical.mat"
    exits 3 "$FILES/scipy/reference.mat" -rhs=bundled
    says 'no right-hand side comes with'
}

@test "a pickle, or a zip archive of other files, is refused" {
    exits 3 "$FILES/scipy/pickled.npy"
    says 'pickled .* save_npz|pickled .*sparse.save_npz'
    sed 's/\.npy/.xml/g' "$FILES/scipy/system.npz" >book.xlsx
    exits 3 book.xlsx
    says 'zip archive, but not NumPy'
}

@test "PETSc's complex scalars and 64-bit indices" {
    { big_endian 'q>*' 1211216 2 2 3 2 1 0 1 1 && big_endian 'd>*' 0 2 1 0 4 0; } >A.petsc
    { big_endian 'q>*' 1211218 1 7 1211214 2 && big_endian 'd>*' 2 2 8 0; } >>A.petsc
    exits 0 -quiet A.petsc -rhs=bundled -out=- -out-format=text
    [[ ${output//-0/+0} == $'1+0j\n2+0j' ]]
}

@test "tables in every dialect" {
    for text in '1.5\n-2\n3e2' '\xef\xbb\xbf1.5\r\n-2\r\n300\r\n\r\n' '# b\n 1.5 %% first\n\n-2.\n+3D2 # last\n' \
        'load\n1.5\n-2\n300\n' 'Case 1\n\nload (kN),,\n1.5,,\n,,\n-2,,\n300,,\n' '1.5 -2 300\n' '1.5,-2,300\n' \
        '"b"\n"1,5"\n"-2"\n"300"\n' ',0\n0,1.5\n1,-2.0\n2,300.0\n' '"","x"\n"a",1.5\n"b",-2\n"c",300\n' \
        '\t0\n0\t1.5\n1\t-2.0\n2\t300.0\n' '"x"\n"1" 1.5\n"2" -2\n"3" 300\n' '\t1.5\n\t-2\n\t300\n' \
        '0.15+001\n-0.2+001\n0.3+003\n'; do
        reads "$text" '1.5|-2|300'
    done
    for text in '1.5 4\n2\t 5\n3  6\n' '1.5\t4\n2\t5\n3\t6\n' 'b 1,b 2\n1.5, 4\n2, 5\n3, 6\n' 'sep=;\n1,5;4\n2;5\n3;6\n' \
        '1,5\t4,0\n2\t5\n3\t6\n' '1,5 4,0\n2,0 5,0\n3,0 6,0\n' 'a;b\r\n1.5;4;\r\n2;5;\r\n3;6;\r\n'; do
        reads "$text" '1.5 4|2 5|3 6'
    done
    reads 'a,b\n7,4\n2,5\n3,6\n' '7 4|2 5|3 6'
    reads '1\n( 2 , -1 )\n3-100j\n' '1+0j|2-1j|3-100j'
}

@test "a table that can be read in two ways, or in none, is refused with the line" {
    refuses '1,5\n2,25\n3,0\n' 'b.txt:1: "1,5" may be one number, with a decimal comma .* or several columns'
    refuses 'load\n1,234.50\n12,000.00\n3,100.75\n' 'b.txt:2: .* between thousands'
    refuses '1.234,50\n2.000,00\n3.100,75\n' 'b.txt:1: .* between thousands'
    refuses 'n/a 1\n2 2\n3 3\n' 'b.txt:1: .* does not begin with a number'
    refuses 'load, kN\n1\n2,25\n3,0\n' 'b.txt:3: .* decimal comma'
    refuses '1,500\t1\n2,250\t1\n3\t1\n' 'between thousands'
    refuses '1,5;1\n2.5;1\n3;1\n' 'b.txt:1: a number has a comma, but one on line 2 has a point'
    refuses '0\n1.5\n2.5\n3.5\n' 'b.txt:1: the table has 4 rows, but the system has 3; if this line is a header'
    refuses 'node,load\n1,1.5\n2,2.5\n3,3.5\n' 'first column may number the rows'
    refuses '0 1.5\n1 2.5\n2 3.5\n' 'first column may number the rows'
    refuses '1 2\n3\n5 6\n' 'b.txt:2: too few fields: line 1 has 2'
    refuses '1.0,2,3\n4,,6\n7,8,9\n' 'b.txt:2: a cell is empty'
    refuses '1\nN/A\n3\n' 'b.txt:2: "N/A" is not a number'
    refuses '1\n(2)\n3\n' 'b.txt:2: .* not a number'
    refuses '1\n2%\n3\n' 'b.txt:2: .* not a number'
    refuses 'nan\n1\n2\n3\n' 'b.txt:1: .* not a finite'
    refuses '1\n2\n' 'is 2 x 1, but the system has 3 rows'
    refuses 'only words\n' 'neither a table'
}

@test "-x0 takes the same files, and -rhs=bundled finds them beside the matrix" {
    system=("$FILES/A.mtx" -rhs="$FILES/b.mtx")
    for format in npy mat text; do
        spsolve -quiet "${system[@]}" -out=x -out-format=$format
        exits 0 -json -R=gmres -M=none "${system[@]}" -x0=x
        record '.iterations == 0'
    done
    cp "$FILES/scipy/A_csr.npz" K.npz
    cp "$FILES/scipy/b.txt" K_b.txt
    gives A K.npz -rhs=bundled
}

@test "triplets are read when that is asked for" {
    exits 3 "$FILES/octave/triplets.txt"
    says 'give -format=triplets'
    gives A -format=triplets "$FILES/octave/triplets.txt" -rhs="$FILES/b.mtx"
    gives A -format=triplets "$FILES/A.mtx" -rhs="$FILES/b.mtx"
    awk 'NR == 3 { print "row,col,re,im" } NR > 3 { print $1 - 1 "," $2 - 1 "," $3 "," $4 }' "$FILES/Z.mtx" >Z.csv
    gives Z -format=triplets -base=0 Z.csv -rhs="$FILES/octave/c.csv"
    exits 3 -format=triplets Z.csv
    says 'Z.csv:2: row index 0 .* give -base=0'
    tail -n +2 "$FILES/A.mtx" >sized.txt
    exits 3 -format=triplets sized.txt
    says 'sized.txt:2: this may be an entry, or give the sizes'
    for case in '1.5 1 1|not a whole number' '1,1,1,4\n2,1,2,5\n3,2,2,6|may number the lines' \
        'col,row,value\n1,1,4|column first' 'NA,1,5\n1,1,4|does not begin with an index' \
        '2 2 3\n1 1 4\n2 2 5|give the sizes'; do
        printf '%b\n' "${case%|*}" >T.txt
        exits 3 -format=triplets T.txt
        says "${case#*|}"
    done
    echo '2000000000 2000000000 1' >vast.txt
    exits 5 -format=triplets vast.txt
}

@test "Matrix Market takes Fortran's exponents, and indices in any notation that tells them apart" {
    matrix 'coordinate float general' '2.0e0 2.000e+00 2' '1.000e+00 1. 0.2-100' '2 2.0 -0.5+101' >A.mtx
    exits 0 -quiet -info A.mtx -save=-
    [[ ${lines[*]:1} == '2 2 2 1 1 2e-101 2 2 -5e+100' ]]
    matrix 'coordinate real general' '10000 10000 1' '1.000e+04 1e+04 1' >A.mtx
    exits 0 -info A.mtx
    matrix 'coordinate real general' '20000 20000 1' '1.235e+04 1 1' >A.mtx
    exits 3 -info A.mtx
    says 'A.mtx:3: "1.235e\+04" has too few digits'
}

@test "AMGX's files give their diagonal and b" {
    amgx() {
        matrix 'coordinate real general' "$@" >A.mtx
    }
    for lines in '%%AMGX diagonal rhs|4 4 1|1 4 1|2|4|8|1|6|8|24|4' \
        '%%NVAMG 2 2 diagonal sorted rhs solution|4 4 1|1 4 -1|2 4 0 4 |8 0 -1 1 |4|6|8|24|1|4|0|0|0|0' \
        '%%AMGX base0 rhs|4 4 4|0 0 1|1 1 1|2 2 1|3 3 2|% b|1|2|3|8'; do
        IFS='|' read -ra words <<<"$lines"
        amgx "${words[@]}"
        exits 0 -quiet A.mtx -rhs=bundled -out=- -out-format=text
        [[ ${output//$'\n'/ } == '1 2 3 4' ]] || fail "$lines"
    done
    amgx '% AMGX diagonal' '%%AMGX benchmark: diagonal dominant' '1 1 1' '1 1 2'
    exits 0 A.mtx
    amgx '%%AMGX diagonal rhs' '2 2 0' 1 2 3
    exits 3 A.mtx
    says 'announces 4 values after the entries, but 3 follow'
}

@test "Rutherford-Boeing's supplementary right-hand sides, dense and sparse" {
    reads 'Loads\nrhsrd case 1   r             3             1             3\n(2E8.1)\n  1.5E+0 -2.0E+0\n  3.0E+2\n' '1.5|-2|300'
    reads 'Loads\nRHSRS          C             3             2             2\n(3I2) (2I2) (4F4.1)\n 1 2 3\n 3 1\n 1.0 2.0 3.0 4.0\n' \
        '0+0j 3+4j|0+0j 0+0j|1+2j 0+0j'
}

@test "x is written for NumPy, MATLAB and spreadsheets, however many columns it has" {
    table ''
    for unit in '' '-0.5j'; do
        seq -f "%g.25$unit" 120 | xargs -n 40 >B.txt
        for format in mtx npy mat text; do
            exits 0 -quiet I.mtx -rhs=B.txt -out=X -out-format=$format
            exits 0 -quiet I.mtx -rhs=X -out=again.txt -out-format=text
            cmp B.txt again.txt
        done
    done
    spsolve -quiet I.mtx -out=x.npy
    spsolve -quiet I.mtx -out=x.mat
    spsolve -quiet I.mtx -out=all/ -out-format=text
    [[ $(head -c 6 x.npy) == $'\x93NUMPY' && $(head -1 x.mat) == %%MatrixMarket* && -s all/I.x.txt ]]
}

@test "SciPy reads what is written for it" {
    "${PYTHON:-python3}" -c 'import scipy' || skip "SciPy is not installed"
    for format in mtx npy mat text; do
        spsolve -quiet "$FILES/Z.mtx" -rhs="$FILES/A.mtx" -out=X.$format -out-format=$format
        spsolve -quiet "$FILES/A.mtx" -out=x.$format -out-format=$format
    done
    "${PYTHON:-python3}" -c '
import numpy as np, scipy.io
for name, x in ("X", scipy.io.mmread("X.mtx")), ("x", scipy.io.mmread("x.mtx")[:, 0]):
    assert np.array_equal(np.load(f"{name}.npy"), x)
    assert np.array_equal(scipy.io.loadmat(f"{name}.mat")["x"].squeeze(), x)
    assert np.array_equal(np.loadtxt(f"{name}.text", x.dtype), x)'
}

@test "an x that no MAT-file can hold is refused before it is solved for" {
    matrix 'coordinate real general' '1000000 1000 1' '1 1 1' >B.mtx
    matrix 'coordinate real general' '1000000 1000000 1' '1 1 1' >A.mtx
    exits 5 A.mtx -rhs=B.mtx -out=x.mat -out-format=mat
    says '2 GiB'
    folder_holds A.mtx B.mtx
}

@test "a folder's files count if they hold a matrix" {
    mkdir all
    cp "$FILES"/scipy/{A_csr.npz,A_rows.npy,b.npy,b.txt,b_coo.npz,pickled.npy,system.mat} all
    cp "$FILES"/octave/{problem.txt,triplets.txt} "$FILES"/petsc/{system.dat,b.bin} "$FILES/README.md" all
    head -c 500 all/A_csr.npz >all/cut.npz
    for _ in 1 2; do
        exits 3 -json all -out=all/ -out-format=mat
        [[ $(jq -r '.file[4:] + ":" + .status' <<<"$output" | xargs) == \
            'A_csr.npz:ok A_rows.npy:ok cut.npz:unreadable problem.txt:ok system.dat:ok system.mat:ok' ]]
    done
    [[ -s all/A_csr.x.mat ]]
    cp "$FILES/Z.mtx" all/system.mtx
    exits 3 -json all -out=x/
    grep -q complex x/system.x.mtx
    exits 3 -json -format=triplets all
    [[ $output == *triplets.txt* && $output != *b.txt* ]]
}
