#!/usr/bin/env bats
# Files as collections publish them: archives, and right-hand sides that come with the matrix.
load common

# scalar PATH VALUE: a 1 x 1 matrix.
scalar() {
    mkdir -p "$(dirname "$1")"
    matrix 'array real general' '1 1' "$2" >"$1"
}

# solves_to X ARGUMENT...
solves_to() {
    exits 0 -quiet -out=- "${@:2}"
    [[ ${lines[-1]} == "$1" ]] || fail "x is ${lines[-1]}"
}

@test "an archive gives its matrix, and on request its right-hand side, in any order of members" {
    scalar P/P.mtx 2
    scalar P/P_b.mtx 8
    scalar P/P_x.mtx 100
    scalar P/P_aux_b.mtx 100
    echo 'not a matrix' | tee P/P_name.txt >P/._P.mtx
    members=(P/P_aux_b.mtx P/P_b.mtx P/P_x.mtx P/._P.mtx P/P.mtx P/P_name.txt)
    for first in "${!members[@]}"; do
        tar czf P.tar.gz "${members[@]:first}" "${members[@]:0:first}"
        solves_to 0.5 P.tar.gz
        solves_to 4 -rhs=bundled P.tar.gz
    done
    tar cJ --format=pax P | solves_to 4 -rhs=Bundled -
}

@test "a matrix whose own name ends in _b is not its own right-hand side" {
    scalar é_b/é_b.mtx 2
    tar cf alone.tar --format=pax é_b
    LC_ALL=C solves_to 0.5 alone.tar
    exits 3 -rhs=bundled alone.tar
    scalar é_b/é_b_b.mtx 8
    tar cf both.tar é_b/é_b_b.mtx é_b/é_b.mtx
    solves_to 4 -rhs=bundled both.tar
}

@test "an archive without one matrix is refused" {
    scalar A.mtx 1
    echo notes >README
    for other in B.mtx A2.mtx A.rb other/A.mtx; do
        scalar "$other" 1
        tar cf two.tar A.mtx "$other"
        exits 3 two.tar
        says 'two.tar: the archive holds several matrices'
    done
    tar cf none.tar README
    exits 3 none.tar
    says 'holds no file such as'
}

@test "a fault in an archive names the member and the line" {
    scalar P/P.mtx oops
    tar czf P.tgz P
    exits 3 P.tgz
    says 'P.tgz\(P/P.mtx\):3: '
    tar czf whole.tgz -C "$SAMPLES" lap3D_7pt_n20.mtx
    head -c 20000 whole.tgz >cut.tgz
    exits 3 cut.tgz
    says 'cannot read cut.tgz'
}

@test "-rhs=bundled finds NAME_b beside a file, and fails without one" {
    scalar in/A.mtx 2
    scalar in/A_b.mtx 8
    scalar in/B.mtx 2
    xz in/A_b.mtx
    solves_to 4 -rhs=bundled in/A.mtx
    run --separate-stderr -3 spsolve -json -rhs=bundled in
    jq -es 'map(.status) == ["ok", "unreadable"] and .[1].rows == 1' <<<"$output"
    says 'B.mtx: no right-hand side comes with'
    exits 2 -rhs=bundled
    scalar bundled 6
    solves_to 3 -rhs=./bundled in/B.mtx
}

@test "a Harwell-Boeing file has its right-hand side inside, and can be one" {
    printf '%s\n' title '4 1 1 1 1' 'RRA 2 1 1' '(2I2)(2I2)(2F3.0)(2F3.0)' 'F 1' ' 1 2' ' 2' ' 2.' ' 0. 8.' >A.rra
    solves_to 4 -rhs=bundled A.rra
    solves_to 1 -rhs=A.rra A.rra
    exits 3 -rhs=bundled -transpose A.rra
    says 'A.rra:5: the right-hand side is 2 x 1, but the system has 1 rows'
}

@test "NAME_B is a second matrix, and no right-hand side" {
    scalar in/P.mtx 2
    scalar in/P_B.mtx 100
    tar cf without.tar in
    for input in in/P.mtx without.tar; do
        exits 3 -rhs=bundled $input
        says 'no right-hand side comes with'
    done
    scalar in/P_b.MTX 8
    tar cf first.tar in/P_B.mtx in/P_b.MTX in/P.mtx
    tar cf last.tar in/P.mtx in/P_b.MTX in/P_B.mtx
    for input in in/P.mtx first.tar last.tar; do
        solves_to 4 -rhs=bundled $input
    done
    exits 0 -json in
    jq -es 'map(.file) == ["in/P.mtx", "in/P_B.mtx"]' <<<"$output"
    mv in P
    exits 0 -json -rhs=bundled -out=x/ P
    record '.file == "P/P.mtx"'
    [[ $(tail -n 1 x/P.x.mtx) == 4 ]]
}

@test "the members of an archive may be compressed, or archives" {
    for compressor in gzip xz bzip2 'zstd -q --rm'; do
        scalar P/P.mtx 2
        scalar P/P_b.mtx 8
        $compressor P/*
        tar cf P.tar P
        tar czf P.tgz P
        tar cJf outer.tar.xz P.tgz
        for archive in P.tar P.tgz outer.tar.xz; do
            solves_to 0.5 $archive
            solves_to 4 -rhs=bundled $archive
        done
        rm -r P
    done
}

@test "a damaged member is named, and one that is no text matters only if it is needed" {
    scalar P.mtx 2
    head -c 100 /dev/zero >P_b.mtx
    touch P_x.mtx
    tar cf P.tar P_x.mtx P_b.mtx P.mtx
    solves_to 0.5 P.tar
    exits 3 -rhs=bundled P.tar
    says 'P.tar\(P_b.mtx\): holds NUL bytes'
    gzip <P.mtx | head -c -3 >P.mtx.gz
    tar cf P.tar P.mtx.gz
    exits 3 P.tar
    says 'cannot read P.tar\(P.mtx.gz\): .* damaged'
}
