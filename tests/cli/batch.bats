#!/usr/bin/env bats
# Many runs in one command. A FIFO that nobody writes to stands for a matrix that takes for ever.
load common

# records FILTER: the jq filter is true of the array of all records on standard output.
records() {
    jq -es "$@" <<<"$output" >/dev/null || fail "not true: $*"
}

# small PATH [VALUE]: a 1 x 1 system, whose x is the reciprocal of the value.
small() {
    mkdir -p "$(dirname -- "$1")"
    matrix 'coordinate real general' '1 1 1' "1 1 ${2:-2}" >"$1"
}

# Sets $worker to the process that is waiting for the FIFO named so, and holds the FIFO open as descriptor 7.
await_reader() {
    exec 7>"$1"
    worker=$(pgrep -P "$2")
}

@test "every matrix is run by every method under every ordering" {
    exits 0 -json -R=lu,QR,lu -P=symamd,nd "$SAMPLES/unsymmetric.mtx" -file="$SAMPLES/hermitian.mtx"
    # shellcheck disable=SC2016 # the variables are jq's
    records 'map("\(.file | split("/")[-1][:4]) \(.method) \(.ordering) \(.status)") == [
        ("unsy", "herm") as $f | ("lu", "qr") as $m | ("symamd", "nd") as $p | "\($f) \($m) \($p) ok"]'
    says '^8 runs in [0-9.]+ s: 8 ok$'
}

@test "a batch gives the bits that single runs give" {
    exits 0 -quiet -out=all/ "$SAMPLES"
    [[ -z $output && -z $stderr ]]
    for kept in all/*.x.mtx; do
        spsolve -quiet -out=alone.mtx "$SAMPLES/$(basename "$kept" .x.mtx).mtx"
        cmp "$kept" alone.mtx
    done
    [[ -e all/lap3D_7pt_n20.x.mtx && -e all/wide.x.mtx ]]
}

@test "the table has a row for each run, and a summary" {
    exits 4 -R=chol,qr "$SAMPLES/tall.mtx" "$SAMPLES/hermitian.mtx"
    prints 'matrix +rows +nonzeros +method +ordering +on +factor +seconds +error +status'
    prints 'tall +150 +560 +chol .* not_square'
    prints "hermitian +100 +460 +chol +auto:symamd +$BACKEND +[0-9]+ +[0-9.]+ +[0-9]e-1[5-7] +ok"
    prints '4 runs in [0-9.]+ s: 3 ok, 1 not_square'
    says 'tall.mtx -R=chol: .*not square'
    ((${#lines[@]} == 9))
}

@test "-info and -analyse have their own columns" {
    exits 0 -info "$SAMPLES"
    prints 'hermitian +100 +460 +100 +10 +0 +complex +Hermitian .*ok'
    exits 0 -analyse "$SAMPLES"
    prints 'matrix .* flops +MiB +status'
    exits 0 -info -csv "$SAMPLES/indefinite.mtx"
    [[ ${lines[0]} == *,zero_diagonal,* && ${lines[1]} == *,ok,,150,150,660,false,true,true,1.0,100,100,100,50,* ]]
}

@test "a failure is one record, and the first one sets the exit code" {
    small good.mtx
    small singular.mtx 0
    echo nonsense >bad.mtx
    exits 4 -json -out=x/ good.mtx singular.mtx bad.mtx absent.mtx good.mtx
    records 'map(.status) == ["ok", "singular", "invalid_input", "unreadable", "ok"]'
    records 'map(.out) == ["x/good.x.mtx", null, null, null, "x/good~2.x.mtx"]'
    (cd x && folder_holds good.x.mtx good~2.x.mtx)
    exits 3 -json bad.mtx singular.mtx
}

@test "a run that does not fit in memory leaves room for the next" {
    exits 5 -json -backend=cpu -threads=1 -memory=60M -R=qr -P=none "$SAMPLES"/{lap3D_7pt_n20,tall}.mtx
    records 'map(.status) == ["out_of_memory", "ok"]'
}

@test "-timeout ends one run, and no other" {
    mkfifo slow.mtx
    small good.mtx
    exits 5 -json -backend=cpu -timeout=2 -out=x/ good.mtx slow.mtx good.mtx
    records 'map(.status) == ["ok", "timeout", "ok"] and (.[1] | .file == "slow.mtx" and .time.read >= 2)'
    says 'slow.mtx: still reading after the 2 s'
    (cd x && folder_holds good.x.mtx good~2.x.mtx)
}

@test "-timeout on a single run keeps its report, or the earlier file" {
    exits 0 -timeout=600 -out=x.mtx
    prints 'x\[9999\] = 5.147265E\+00'
    cp x.mtx earlier.mtx
    mkfifo slow.mtx
    exits 5 -json -timeout=0.1 -out=x.mtx slow.mtx
    record '.status == "timeout"'
    cmp x.mtx earlier.mtx
    folder_holds x.mtx earlier.mtx slow.mtx
}

@test "a run that crashes or is killed costs one record, and earlier ones are out by then" {
    mkfifo slow.mtx
    small good.mtx
    ulimit -c 0
    for fate in SYS:crashed:1 KILL:out_of_memory:5; do
        IFS=: read -r signal name code <<<"$fate"
        "$SPSOLVE" -backend="$BACKEND" -json good.mtx slow.mtx good.mtx >records.json 2>errors.txt &
        await_reader slow.mtx $!
        jq -es 'map(.status) == ["ok"]' records.json
        kill "-$signal" "$worker"
        wait $! && status=0 || status=$?
        exec 7>&-
        ((status == code))
        jq -es --arg name "$name" 'map(.status) == ["ok", $name, "ok"]' records.json
    done
}

@test "ending the command ends its work" {
    mkfifo slow.mtx
    "$SPSOLVE" -backend=cpu -out=x/ slow.mtx "$SAMPLES/tall.mtx" > >(cat >table.txt && touch closed) 2>&1 &
    await_reader slow.mtx $!
    kill -TERM $!
    timeout 60 bash -c 'until [[ -e closed ]]; do sleep 0.05; done'
    [[ ! -s table.txt && -z $(ls -A x) ]]
}

@test "a batch stops when its report cannot be written" {
    run -1 bash -c '"$@" >/dev/full' - "$SPSOLVE" -backend=cpu -csv -out=x/ "$SAMPLES"
    [[ $output == *'cannot write to standard output'* && $(ls x) == complex_symmetric.x.mtx ]]
}

@test "a folder is searched recursively, for systems only" {
    for name in b/{A,A_b,A_x,A_big,impcol_b,mesh_coord,old.x}.mtx a/deep/Z.MTX P/P{,_Zeros,_b}.mtx \
        .git/H.mtx b/._A.mtx b/notes.txt; do
        small "all/$name"
    done
    gzip all/b/A_b.mtx all/b/A_big.mtx
    ln -s .. all/a/loop
    exits 0 -json all/
    records 'map(.file) == ("P/P.mtx a/deep/Z.MTX b/A.mtx b/A_big.mtx.gz b/impcol_b.mtx" | split(" ") | map("all/" + .))'
    says 'passed over 7 '
    exits 0 -json all/b/A_x.mtx all/b/notes.txt
}

@test "a folder without matrices, or a broken link in one, is a failure" {
    mkdir empty linked
    ln -s nowhere linked/A.mtx
    exits 3 -json empty linked
    records 'map([.file, .status]) == [["empty", "unreadable"], ["linked/A.mtx", "unreadable"]]'
    says 'empty: no file'
}

@test "no solution replaces another" {
    small one/A.mtx 2
    small two/a.mtx 4
    small 'two/a~2.mtx' 8
    exits 0 -quiet -R=lu,qr -out=x/ one two
    [[ $(tail -qn1 x/{A,a~2,a~2~2}.{lu,qr}.x.mtx | xargs) == '0.5 0.5 0.25 0.25 0.125 0.125' ]]
}

@test "standard input serves every method" {
    exits 0 -json -R=lu,qr - <"$SAMPLES/unsymmetric.mtx"
    records 'map(.status) == ["ok", "ok"]'
}

@test "in a list of methods, a flag applies where it has a meaning" {
    exits 0 -json -R=tri,lu,gmres -P=symrcm -M=jacobi -restart=100 -cond "$SAMPLES/triangular.mtx"
    records 'map([.ordering, .preconditioner, has("cond")]) ==
        [["none", null, true], ["symrcm", null, true], ["symrcm", "jacobi", false]]'
}

@test "odd file names stay text in JSON, CSV and the table" {
    names=('a "b", c.mtx' $'two\nlines\e[2J.mtx' $'caf\xe9.mtx' '=1+1.mtx' ' @x.mtx')
    for name in "${names[@]}"; do
        small "$name"
    done
    exits 0 -json "${names[@]}"
    records 'map(.file) == ["a \"b\", c.mtx", "two\nlines\u001b[2J.mtx", "caf\ufffd.mtx", "=1+1.mtx", " @x.mtx"]'
    exits 0 -csv "${names[@]}"
    for cell in '"a ""b"", c.mtx"' $'"two\nlines\e[2J.mtx"' $'caf\xef\xbf\xbd.mtx' "'=1+1.mtx" "\"' @x.mtx\""; do
        [[ $output == *$'\n'"$cell,ok,,1,1,1,"* ]] || fail "no cell $cell"
    done
    exits 0 "${names[@]}"
    [[ ${#lines[@]} == 7 && ${lines[2]} == 'two?lines?[2J '* ]]
    echo nonsense >=bad.mtx
    exits 3 -csv =bad.mtx
    prints "'=bad.mtx,invalid_input,\"'=bad.mtx:1: .*"
}

@test "no message passes on a character that commands a terminal" {
    # ESC, BEL, CR and DEL; CSI in UTF-8 and as a bare byte; a right-to-left override.
    odd=$'\e]0;t\a\r\x7f\xc2\x9b\x9b\xe2\x80\xaeé'
    shown='?]0;t??????é'
    echo nonsense >"$odd.mtx"
    tar cf archive.tar "$odd.mtx"
    small good.mtx
    for case in "3 $odd.mtx" "3 $odd.mtx good.mtx" "3 -R=lu,qr $odd.mtx" "3 absent$odd" '3 archive.tar' "2 -$odd" \
        "2 -R=$odd" "2 -threads=$odd" "1 good.mtx -out=$odd/x" "3 good.mtx -rhs=$odd"; do
        LC_ALL=C IFS=' ' read -ra words <<<"$case"
        exits "${words[@]}"
        [[ $stderr == *"$shown"* ]] || fail "${stderr@Q}"
        run -1 env LC_ALL=C grep -q '[^ -~]' <<<"${output//é/}${stderr//é/}"
    done
}

@test "CSV has a column for every member of the record" {
    for flags in '-R=ldl,qr,gmres -cond -out=x/' -info; do
        read -ra words <<<"$flags"
        spsolve -csv "${words[@]}" "$SAMPLES/hermitian.mtx" >table.csv
        [[ $(awk -F, '{ print NF }' table.csv | uniq | wc -l) == 1 ]]
        head -1 table.csv | tr , '\n'
    done >columns.txt
    {
        spsolve -json -R=ldl,qr,gmres -cond -out=x/ "$SAMPLES/hermitian.mtx"
        spsolve -json -info
    } | jq -r 'keys[], (.time | keys[] | "time." + .), (.asked | keys[] | "asked." + .),
        (.description // {} | keys[])' | sort -u >members.txt
    [[ $(grep -Fvxf columns.txt members.txt | xargs) == 'asked description inertia time' ]]
}

@test "each run has its own peak of device memory" {
    needs_gpu
    exits 0 -json "$SAMPLES"/{lap3D_7pt_n20,hermitian,unsymmetric}.mtx
    records 'all(.backend == "gpu") and .[1].peak_device_bytes < .[0].peak_device_bytes'
}

@test "without a GPU, every run that needs one says so" {
    hide_gpus
    exits 1 -json -backend=gpu "$SAMPLES"/{hermitian,unsymmetric}.mtx
    records 'map(.status) == ["device_error", "device_error"]'
}
