#!/usr/bin/env bats
# What make chooses to build. Scripts stand in for NVIDIA's tools, and nothing is compiled.
load common

# machine VERSION [CAPABILITY...]: a toolkit, and cards.
machine() {
    mkdir -p bin
    printf '#!/bin/sh\necho "Cuda compilation tools, release %s, V0"; printf "sm_%%s\\n" 70 75 80 86 90 120\n' "$1" >bin/nvcc
    printf '#!/bin/sh\nprintf "%%s\\n" %s\n' "${*:2}" >bin/nvidia-smi
    chmod +x bin/*
}

make_here() {
    env -i PATH="$PWD/bin:$PATH" make --no-print-directory -C "$ROOT" BUILD="$PWD/build" "$@"
}

# generations ARGUMENT...: the GPU code that make would compile.
generations() {
    make_here --dry-run "$PWD/build/cuda/sparse/sort.o" "$@" | grep -m1 -- ' -c cuda/' |
        grep -o ',code=[a-z_0-9]*' | cut -d= -f2 | xargs
}

@test "the GPU code is for the cards present, or portable" {
    machine 13.0 8.6 9.0 8.6
    [[ $(generations) == 'sm_86 sm_90 compute_90' ]]
    [[ $(generations CUDA_ARCHS=all) == 'sm_75 sm_80 sm_90 sm_120 compute_120' ]]
    [[ $(generations wheel) == 'sm_75 sm_80 sm_90 sm_120 compute_120' ]]
    for cards in '' 6.1 13.0 "'No devices were found'"; do
        machine 12.0 "$cards"
        [[ $(generations) == compute_75 ]]
    done
}

@test "a build folder remembers its generations" {
    machine 13.0
    run -0 make_here CUDA_ARCHS=90 "$PWD/build/cuda/archs.txt"
    [[ $output == 'GPU code: sm_90' && $(generations) == 'sm_90 compute_90' ]]
}

@test "a toolkit that is too old gives a message and a CPU build" {
    machine 11.8 9.0
    run -0 make_here --dry-run
    [[ ${lines[0]} == *'CUDA 11.8, but the GPU back end needs 12.0'* && $output == *absent.o* && $output != *gencode* ]]
}

@test "commands are shown only on request" {
    run -0 make_here NVCC= "$PWD/build/src/base/status.o"
    [[ $output != *status.c* ]]
    run -0 make_here NVCC= V=1 --always-make "$PWD/build/src/base/status.o"
    [[ $output == *status.c* ]]
}
