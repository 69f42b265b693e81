#!/usr/bin/env bats
# Pictures and the progress line. test_sketch checks what the panels count.
load common

# is_picture PATH PANELS: a whole PNG file of that width.
is_picture() {
    [[ $(head -c4 "$1" | tail -c3) == PNG && $(tail -c8 "$1" | head -c4) == IEND ]] || fail "$1 is no PNG"
    (($(od -An -j16 -N4 -tu4 --endian=big "$1") == 600 * $2)) || fail "$1 has not $2 panels"
}

@test "-plot has the panels that suit the method" {
    for case in -R=chol:3 -R=lu:3 -R=qr:3 -analyse:3 -info:1 -R=cg:2 '-R=gmres -P=symrcm:3' '-R=cg -analyse:1'; do
        read -ra words <<<"${case%:*}"
        exits 0 -quiet "${words[@]}" -plot=A.png "$SAMPLES/hermitian.mtx"
        is_picture A.png "${case#*:}"
    done
}

@test "a picture follows the matrix and the ordering, and not the threads" {
    exits 0 -P=symamd,nd -plot=one/ -threads=1 "$SAMPLES"
    spsolve -P=nd -plot=- -threads=3 -quiet "$SAMPLES/lap3D_7pt_n20.mtx" | cmp - one/lap3D_7pt_n20.nd.png
    run -1 cmp one/lap3D_7pt_n20.{nd,symamd}.png
    is_picture one/triangular.nd.png 1
    is_picture one/wide.nd.png 3
}

@test "the smallest systems and the oddest names can be drawn" {
    matrix 'coordinate real general' '0 0 0' >empty.mtx
    matrix 'array real general' '3 1' 1 0 3 >$'caf\xe9\n.mtx'
    matrix 'coordinate real general' '2 3 0' >zero.mtx
    exits 0 -plot=all/ ./*.mtx
    is_picture all/caf*.png 3
    is_picture all/zero.png 3
    matrix 'array real general' '1 1' 0 >b
    exits 0 -R=cg -rhs=b -plot=solved.png - < <(matrix 'array real general' '1 1' 2)
    is_picture solved.png 2
}

@test "so can names that hold what is no character" {
    # U+FFFE, U+FFFF, U+FDD0, U+1FFFE, U+10FFFF, a surrogate, one past Unicode, an overlong form, and only a joiner.
    for name in '\xef\xbf\xbe' '\xef\xbf\xbf' '\xef\xb7\x90' '\xf0\x9f\xbf\xbe' '\xf4\x8f\xbf\xbf' '\xed\xa0\x80' \
        '\xf4\x90\x80\x80' '\xc0\xaf' '\xe2\x80\x8d'; do
        matrix 'array real general' '1 1' 2 >"$(printf %b "$name").mtx"
    done
    exits 0 -plot=all/ .
    prints '9 runs in .*: 9 ok'
    for picture in all/*; do
        is_picture "$picture" 1
    done
}

@test "-plot replaces neither a matrix nor, after a failure, an earlier picture" {
    cp "$SAMPLES/tall.mtx" .
    exits 2 -plot tall.mtx
    says 'ends in .png'
    echo earlier >A.png
    exits 4 -R=chol -plot=A.png tall.mtx
    cmp tall.mtx "$SAMPLES/tall.mtx"
    [[ $(<A.png) == earlier ]]
    exits 1 -plot=/dev/full tall.mtx
}

# on_terminal ARGUMENT...: runs it in the background, with screen.txt for a terminal of 40 columns.
on_terminal() {
    touch screen.txt
    TERM=xterm SHELL=/bin/bash script -qefc "stty cols 40; $(printf '%q ' "$SPSOLVE" -backend="$BACKEND" "$@")" \
        /dev/null </dev/null >screen.txt &
}

await_screen() {
    # shellcheck disable=SC2016 # the inner shell expands it
    timeout 60 bash -c 'until grep -Eq "$0" screen.txt; do sleep 0.05; done' "$1" || fail "$(<screen.txt)"
}

@test "a terminal is shown the phase of a long run, on one line that is erased" {
    mkfifo $'slow\e[2J with a name too long for the line.mtx'
    on_terminal "$SAMPLES/tall.mtx" slow*
    await_screen 'run 2 of 2, reading for [0-9]+ s: slow\?\[2J'
    cat "$SAMPLES/wide.mtx" >"$(echo slow*)"
    wait $!
    (($(tr '\r' '\n' <screen.txt | sed -n '/^run 2/s/.\[K//p' | wc -L) == 39))
    grep -q $'\r\e\\[Kslow.* ok' screen.txt
}

@test "records on a terminal pass on no control character" {
    cp "$SAMPLES/tall.mtx" $'a\e[2J\xc2\x9b\x7f.mtx'
    for style in -csv -json; do
        on_terminal $style a*.mtx
        wait $!
        grep -Fq 'a?[2J??.mtx' screen.txt
    done
}

@test "progress stays out of files, and away from -quiet" {
    mkfifo slow.mtx
    exits 5 -timeout=1.5 slow.mtx
    [[ $stderr == 'spsolve: still reading'* && $stderr != *$'\r'* ]]
    on_terminal -quiet -timeout=1.5 slow.mtx
    wait $! || true
    [[ $(<screen.txt) == 'spsolve: still reading'* ]]
}
