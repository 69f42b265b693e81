#!/usr/bin/env bats
# The choice between CPU and GPU.
load common

@test "without a GPU, auto solves on the CPU and does not warn" {
    hide_gpus
    exits 0 -json -backend=auto
    record '.backend == "cpu" and .residual_on == "cpu" and .fallback == null'
    [[ -z $stderr ]]
}

@test "without a GPU, asking for one exits 1" {
    hide_gpus
    for flag in -backend=gpu -backend=both -device=0; do
        run -1 --separate-stderr "$SPSOLVE" -json -out=x.mtx "$flag"
        record '.status == "device_error"'
        says 'GPU|CUDA'
    done
    folder_holds
}

@test "a GPU whose driver is too old is reported, and auto solves on the CPU" {
    [[ $("$SPSOLVE" -version) != *'without CUDA'* ]] || skip "this build has no CUDA"
    cc -shared -fPIC -o libcuda.so.1 "$ROOT/tests/cli/old_driver.c"
    export LD_LIBRARY_PATH=$PWD${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    exits 0 -json -backend=auto
    record '.backend == "cpu" and .residual_on == "cpu" and (.fallback | test("driver"))'
    says '^spsolve: warning: using the CPU: .*driver supports CUDA 10\.2, but [0-9.]+ is needed'
    exits 1 -json -backend=gpu
    record '.status == "device_error"'
    says 'driver supports CUDA 10\.2'
    exits 0 -json -backend=cpu
    record '.fallback == null'
    [[ -z $stderr ]]
}

@test "-backend=cpu and -info do not look for the driver" {
    LD_DEBUG=libs exits 0 -backend=cpu
    says 'libgomp'
    [[ $stderr != *libcuda* ]]
    LD_DEBUG=libs exits 0 -backend=gpu -info
    [[ $stderr != *libcuda* ]]
}

@test "a device that is not there exits 1" {
    exits 1 -backend=gpu -device=1000
    says 'GPU|CUDA'
}

@test "-device implies the GPU" {
    needs_gpu
    run -0 "$SPSOLVE" -json -R=chol -device=0
    record '.backend == "gpu"'
}

@test "auto evaluates the residual on the GPU" {
    needs_gpu
    exits 0 -json -backend=auto "$SAMPLES/unsymmetric.mtx"
    record '.residual_on == "gpu"'
}

@test "Cholesky, LDL and LU run on the GPU" {
    needs_gpu
    for method in chol ldl lu; do
        exits 0 -json -R=$method -backend=gpu -cond
        record ".method == \"$method\" and .backend == \"gpu\" and .fallback == null and .cond > 1"
        [[ -z $stderr ]]
    done
}

@test "the GPU gives the inertia, also where the diagonal is zero" {
    needs_gpu
    exits 0 -json -backend=gpu - < <(matrix 'coordinate real symmetric' '3 3 2' '2 1 4' '3 3 -1')
    record '.method == "ldl" and .backend == "gpu" and .inertia == [1, 2, 0]'
}

@test "only the CPU calls a matrix singular after LU" {
    needs_gpu
    exits 4 -json -R=lu -backend=gpu - < <(matrix 'array real general' '2 2' 1 2 3 6)
    record '.status == "singular" and .backend == "cpu" and (.fallback | length > 0)'
}

@test "the GPU solves with a triangle" {
    needs_gpu
    exits 0 -json -R=tri -cond -backend=gpu - < <(matrix 'array real general' '2 2' 1 2 0 3)
    record '.backend == "gpu" and .fallback == null and .residual < 1e-15'
}

@test "work that the GPU hands over comes with a warning" {
    needs_gpu
    exits 0 -json -R=qr -backend=gpu - < <(matrix 'array real general' '3 2' 1 2 3 2 4 6)
    record '.backend == "cpu" and (.fallback | length > 0)'
    says '^spsolve: warning: .*CPU'
}

@test "-backend=both reports each" {
    needs_gpu
    exits 0 -R=chol -backend=both
    prints '\(CPU\) \|x\| = 1\.136492E\+03'
    prints '\(GPU\) \|x\| = 1\.136492E\+03'
    prints 'timing chol: CPU = [ .0-9]{10} sec , GPU = [ .0-9]{10} sec'
    exits 0 -R=chol -backend=both -json
    [[ $(jq -sc 'map(.backend)' <<<"$output") == '["cpu","gpu"]' ]]
}

@test "-gpu-memory changes nothing without a GPU" {
    hide_gpus
    exits 0 -json -backend=auto -gpu-memory=1K
    record '.backend == "cpu" and .fallback == null and .streamed_bytes == 0'
}

@test "under -gpu-memory the factors are streamed, and x keeps its bits" {
    needs_gpu
    local flags=(-json -backend=gpu -P=nd "$SAMPLES/lap3D_7pt_n20.mtx") limit
    for choice in -R=chol -R=lu -precision=mixed; do
        exits 0 "${flags[@]}" "$choice" -out=whole.mtx
        record '.streamed_bytes == 0'
        limit=$(jq '.device_bytes_needed * 0.5 | floor' <<<"$output")
        exits 0 "${flags[@]}" "$choice" -out=streamed.mtx -gpu-memory="$limit"
        record ".backend == \"gpu\" and .fallback == null and .peak_device_bytes <= $limit"
        record '.streamed_bytes > 0 and .host_bytes_needed > .streamed_bytes'
        cmp whole.mtx streamed.mtx
    done
}

@test "work for which the GPU has no room goes to the CPU" {
    needs_gpu
    for method in chol qr cg; do
        exits 0 -json -backend=gpu -gpu-memory=10K -R=$method "$SAMPLES/lap2D_5pt_n100.mtx"
        record '.backend == "cpu" and .residual_on == "cpu" and .peak_device_bytes <= 10240 and .streamed_bytes == 0'
        says '^spsolve: warning: using the CPU: .*iB of device memory'
    done
}

@test "if the host has no room either, the message has the figures of both" {
    needs_gpu
    awk 'BEGIN { n = 30000; print "%%MatrixMarket matrix coordinate real symmetric"; print n, n, 2 * n - 1
        for (i = 1; i <= n; i++) { print i, i, n; if (i > 1) print i, 1, 1 } }' >arrow.mtx
    exits 5 -backend=gpu -P=none -gpu-memory=100M -memory=2G arrow.mtx
    says 'GiB.*; and on the CPU .*GiB'
}

@test "the reason for leaving the GPU names the command's flag" {
    needs_gpu
    awk 'BEGIN { n = 100000; w = 3000; print "%%MatrixMarket matrix coordinate real symmetric"; print n, n, 3 * n - 1 - w
        for (i = 1; i <= n; i++) { print i, i, 5; if (i > 1) print i, i - 1, 1; if (i > w) print i, i - w, 1 } }' >band.mtx
    exits 5 -json -backend=gpu -P=none -gpu-memory=300M -memory=2G band.mtx
    record '.fallback | test("^streaming .* the -memory limit")'
}

@test "single-precision factors that fail on the GPU give way to double ones there" {
    needs_gpu
    matrix 'array real symmetric' '2 2' 1 1 1.00000000001 >a.mtx
    exits 0 -json -backend=gpu -precision=mixed -R=chol a.mtx
    record '.precision == "double" and .backend == "gpu" and .fallback == null'
}
