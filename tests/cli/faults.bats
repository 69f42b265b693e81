#!/usr/bin/env bats
# Too little memory, inputs and outputs that fail, and signals.
load common
load shorten

export GRID=$SAMPLES/lap2D_5pt_n100.mtx

earlier_output_is_intact() {
    [[ $(<x.mtx) == earlier ]]
    folder_holds x.mtx "$@"
}

# limited OPTION KIB ARGUMENT...: runs under that ulimit. CUDA and ASan both reserve terabytes of addresses.
limited() {
    (ulimit "$1" "$2" && exec "$SPSOLVE" -backend=cpu "${@:3}")
}

needs_plain_allocator() {
    ! grep -q __asan_init "$SPSOLVE" || skip "ASan cannot start under a memory limit"
}

# An arrow that points the wrong way: in its own order the factor is dense, 14 GB of it.
arrow() {
    awk 'BEGIN {
        n = 60000
        print "%%MatrixMarket matrix coordinate real symmetric"
        print n, n, 2 * n - 1
        print 1, 1, n
        for (i = 2; i <= n; i++) print i, 1, 1 "\n" i, i, 2
    }'
}

@test "-memory refuses a factor that cannot fit, with both figures" {
    exits 5 -backend=cpu -json -R=chol -P=none -memory=1G - < <(arrow)
    says '[0-9] ?Gi?B.*[0-9] ?[MG]i?B'
    record '.factor_nnz == 1800030000 and .host_bytes_needed > 14e9 and .time.factor == 0'
    record '.peak_host_bytes < 1073741824'
    exits 0 -backend=cpu -R=chol -P=symamd -memory=1G - < <(arrow)
}

@test "-analyse still gives the figures of a factor that cannot fit" {
    exits 5 -backend=cpu -analyse -R=chol -P=none -memory=1G - < <(arrow)
    prints 'factor: 1800030000 entries, .*'
}

@test "ulimit -v refuses it too" {
    needs_plain_allocator
    run -5 --separate-stderr limited -v 2000000 -threads=2 -R=chol -P=none - < <(arrow)
    says '[0-9] ?Gi?B.*[0-9] ?[MG]i?B'
}

@test "so does a cgroup's limit, of which cached files take nothing" {
    needs_private_mounts
    grep -q ^0:: /proc/self/cgroup || skip "there are no cgroups of version 2"
    local group='cd /sys/fs/cgroup && echo 1073741824 >memory.max && echo 805306368 >memory.current &&
        printf "anon 1\nactive_file 134217728\ninactive_file 134217728\n" >memory.stat'
    run -5 --separate-stderr with_tmpfs /sys/fs/cgroup "$group && \$SPSOLVE -backend=cpu -P=none -" < <(arrow)
    says "[0-9] GiB.* 512 MiB is left under the cgroup's limit"
}

@test "under any ulimit -v or -d it solves or exits 5" {
    needs_plain_allocator
    local seen=
    for option in -v -d; do
        for mib in 64 80 96 128 160 192 256 320 384 512 2048; do
            # With too little to load the program, the loader gives up (127) or the kernel does (139).
            limited "$option" $((mib * 1024)) -help &>/dev/null || (($? != 127 && $? != 139)) || continue
            run limited "$option" $((mib * 1024)) -threads=4 -quiet "$SAMPLES/lap3D_7pt_n20.mtx"
            [[ $status == [05] ]] || fail "exit $status under ulimit $option of $mib MiB"
            seen+=$status
        done
    done
    [[ $seen == 5*0 ]]
}

@test "threads whose stacks do not fit exit 5" {
    needs_plain_allocator
    run -5 --separate-stderr limited -v 500000 -threads=4000
    says '4000 threads'
}

@test "a short file that declares huge sizes takes no memory" {
    matrix 'coordinate real general' '3 3 4000000000000' '1 1 1' >entries.mtx
    matrix 'array real general' '2000000000 2000000000' 1 >array.mtx
    matrix 'coordinate real general' '2000000000 2000000000 1' '1 1 1' >square.mtx
    matrix 'coordinate real general' '1 2000000000 1' '1 1 1' >wide.mtx
    matrix 'coordinate real general' '3000000000 3 1' '1 1 1' >past-the-limit.mtx
    for file in *.mtx; do
        run --separate-stderr spsolve -backend=cpu -json "$file"
        [[ $status == [345] ]] || fail "exit $status for $file"
        record '.peak_host_bytes < 100e6'
    done
}

@test "so does a right-hand side" {
    for size in '2000000000 1' '100 2000000000'; do
        matrix 'coordinate real general' "$size 1" '1 1 1' >b.mtx
        run --separate-stderr spsolve -backend=cpu -json "$SAMPLES/unsymmetric.mtx" -rhs=b.mtx
        [[ $status == [35] ]] || fail "exit $status for $size"
        record '.peak_host_bytes < 100e6'
    done
}

@test "a file that is shortened while it is read exits 3" {
    survives_shortening spsolve big.mtx
    survives_shortening env --block-signal=BUS "$SPSOLVE" -backend=cpu -threads=3 big.mtx "$SAMPLES/tall.mtx"
}

@test "SIGBUS from elsewhere still ends it" {
    needs_plain_allocator
    mkfifo input
    ulimit -c 0
    "$SPSOLVE" -backend=cpu input &
    exec {holder}>input
    kill -s BUS $!
    wait $! && status=0 || status=$?
    exec {holder}>&-
    [[ $(kill -l "$status") == BUS ]]
}

@test "a bad output path fails before the input is read" {
    mkdir -p folder/absent.x.mtx
    for flag in -out=absent/x.mtx -save=absent/a.mtx -plot=absent/a.png -out=folder; do
        exits 1 "$flag" absent.mtx
        says "${flag#*=}"
    done
}

@test "a failed solve writes neither output" {
    echo earlier >x.mtx
    exits 4 -R=chol "$SAMPLES/indefinite.mtx" -out=x.mtx -save=a.mtx
    earlier_output_is_intact
}

@test "a file that cannot grow leaves the earlier one" {
    echo earlier >x.mtx
    run -1 --separate-stderr limited -f 16 "$GRID" -out=x.mtx
    says 'x\.mtx.*too large'
    earlier_output_is_intact
}

@test "so does a full disk" {
    needs_private_mounts
    mkdir disk
    # shellcheck disable=SC2016 # the inner shell expands these
    run -0 --separate-stderr with_tmpfs disk \
        'cd disk && echo earlier >x.mtx; $SPSOLVE -backend=$BACKEND -quiet "$GRID" -out=x.mtx; echo $? $(ls -A) $(cat x.mtx)'
    says 'x\.mtx.*no space'
    prints '1 x.mtx earlier'
}

@test "a full device exits 1, and the other output is withheld" {
    echo earlier >x.mtx
    exits 1 -out=/dev/full -save=x.mtx "$SAMPLES/triangular.mtx"
    says 'no space'
    exits 1 -out=x.mtx -save=/dev/full "$SAMPLES/triangular.mtx"
    earlier_output_is_intact
}

@test "a report that cannot be written exits 1" {
    to_full_device() { spsolve "$@" >/dev/full; }
    to_nothing() { spsolve "$@" >&-; }
    echo earlier >x.mtx
    for flag in -R=auto -json -help -version; do
        run -1 to_full_device "$GRID" -out=x.mtx "$flag"
        run -1 to_nothing "$GRID" -out=x.mtx "$flag"
    done
    earlier_output_is_intact
}

@test "a closed pipe exits 1" {
    to_closed_pipe() { spsolve "$@" >&"$writer"; }
    echo earlier >x.mtx
    mkfifo pipe
    # shellcheck disable=SC2094 # the reader is there only to let the writer open
    exec {reader}<>pipe {writer}>pipe {reader}<&-
    run -1 --separate-stderr to_closed_pipe "$GRID" -out=x.mtx
    says 'broken pipe'
    run -1 --separate-stderr to_closed_pipe "$GRID" -out=- -save=x.mtx
    says 'broken pipe'
    earlier_output_is_intact pipe
}

@test "a signal ends it and leaves the earlier output" {
    echo earlier >x.mtx
    mkfifo input
    for signal in INT TERM HUP; do
        # A shell starts background jobs with SIGINT ignored.
        env --default-signal "$SPSOLVE" -backend="$BACKEND" input -out=x.mtx -save=a.mtx &
        exec {writer}>input # returns when spsolve has opened its outputs and turned to its input
        kill -s "$signal" $!
        wait $! && status=0 || status=$?
        exec {writer}>&-
        [[ $(kill -l "$status") == "$signal" ]]
        earlier_output_is_intact input
    done
}

@test "-out writes into a device, a named pipe or a link, and does not replace it" {
    exits 0 -R=chol -out=x.mtx
    exits 0 -R=chol -out=/dev/null
    [[ -c /dev/null ]]
    mkfifo pipe
    cat pipe >piped.mtx &
    exits 0 -R=chol -out=pipe
    wait $!
    [[ -p pipe ]]
    cmp x.mtx piped.mtx
    echo earlier >target.mtx
    ln -s target.mtx link.mtx
    exits 0 -R=chol "$GRID" -out=link.mtx
    [[ -L link.mtx ]]
    cmp x.mtx target.mtx
}
