#!/usr/bin/env bats
# OpenBLAS's builds, the environment, and the system's limits on memory and threads.
load common
load limits

# A run that spins exits 124.
bounded() {
    timeout -k 5 60 "$@" -backend=cpu
}

# Debian's builds have buffers for 128 callers.
same_bits_on_any_threads() {
    use_openblas "$1"
    exits 0 -version
    prints "BLAS: .*$2.*"
    for method in chol lu qr; do
        for threads in 1 8 132; do
            run -0 --separate-stderr bounded "$SPSOLVE" -quiet -R=$method -threads=$threads -out=x$threads.mtx \
                "$SAMPLES/lap3D_7pt_n20.mtx"
            [[ -z $output$stderr ]]
            cmp x1.mtx x$threads.mtx
        done
    done
}

# The steps are finer than OpenBLAS's buffer of 128 MiB.
solves_or_exits_5() {
    needs_no_sanitizer
    use_openblas "$1"
    for option in --as --data; do
        local seen=
        for mib in {128..960..64} 4096; do
            run -0 bounded prlimit $option=$((mib << 20)) "$SPSOLVE" -version
            run --separate-stderr bounded prlimit $option=$((mib << 20)) "$SPSOLVE" -json -threads=4 \
                "$SAMPLES/lap3D_7pt_n20.mtx"
            [[ $status == [05] ]] || fail "exit $status under $option of $mib MiB"
            record '.status == "ok" or .status == "out_of_memory"'
            seen+=$status
        done
        [[ $seen == 5*0 ]]
    done
}

@test "OpenBLAS's pthread build gives the same bits on any number of threads" {
    same_bits_on_any_threads pthread MAX_THREADS
}

@test "so does its OpenMP build" {
    same_bits_on_any_threads openmp USE_OPENMP
}

@test "so does its serial build" {
    same_bits_on_any_threads serial SINGLE_THREADED
}

@test "neither of those two gets more callers than it can take" {
    for build in openmp serial; do
        use_openblas $build
        "${SPSOLVE%/*}/tests/unit/test_blas"
    done
}

@test "OpenBLAS's pthread build never spins under ulimit -v or -d" {
    solves_or_exits_5 pthread
}

@test "nor does its OpenMP build" {
    solves_or_exits_5 openmp
}

@test "nor does its serial build" {
    solves_or_exits_5 serial
}

@test "the refusal of a factorization counts the buffers of the build that is loaded" {
    needs_no_sanitizer
    local limited=(prlimit --as=$((1 << 30)) "$SPSOLVE" -quiet -threads=8 "$SAMPLES/lap3D_7pt_n20.mtx")
    use_openblas openmp
    run -5 --separate-stderr bounded "${limited[@]}"
    says 'the factorization needs .* ulimit -v'
    use_openblas serial
    MALLOC_ARENA_MAX=1 run -0 bounded "${limited[@]}"
}

@test "the library never changes the environment" {
    run -0 nm --undefined-only "${SPSOLVE%/*}/libspsolve.a"
    prints ' *U dlopen'
    run -1 grep -Ew 'setenv|unsetenv|putenv|clearenv' <<<"$output"
}

@test "the command sets it before it has a second thread" {
    needs_no_sanitizer
    cc -shared -fPIC -D_GNU_SOURCE -o watch.so "$ROOT/tests/cli/watch_setenv.c"
    for flag in -quiet -version -timeout=100; do
        LD_PRELOAD=$PWD/watch.so exits 0 -threads=2 "$flag"
        says '^OPENBLAS_NUM_THREADS set alone'
        says '^CUDA_DEVICE_MAX_CONNECTIONS set alone'
        [[ $stderr != *'beside other threads'* ]]
    done
}

@test "under ulimit -u it runs on the threads that it can get, or fails with a record" {
    needs_no_sanitizer
    exits 0 -backend=cpu -out=x.mtx
    local reference=$PWD/x.mtx
    needs_idle_user "$SPSOLVE"
    for case in 2:1 3:1 4:2 10:5 24:15 64:16; do
        run -0 --separate-stderr bounded "${AS_IDLE_USER[@]}" prlimit --nproc="${case%:*}" ./spsolve -json -threads=16 \
            -out=x.mtx
        record ".threads == ${case#*:}"
        cmp x.mtx "$reference"
        rm x.mtx
    done
    run -0 --separate-stderr bounded "${AS_IDLE_USER[@]}" prlimit --nproc=5 ./spsolve -json -threads=16 -timeout=50
    record '.threads == 2'
    for flag in -R=auto -timeout=50; do
        run -5 --separate-stderr bounded "${AS_IDLE_USER[@]}" prlimit --nproc=1 ./spsolve -json "$flag"
        record '.message | test("cannot start a")'
    done
}

@test "when OpenMP ends the process there is still a record, and no draft of x" {
    OMP_STACKSIZE=1000000G exits 1 -json -threads=2 -out=x.mtx
    record '.status == "crashed" and (.message | test("a library ended the run"))'
    folder_holds
}
