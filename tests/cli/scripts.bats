#!/usr/bin/env bats
# The example scripts and the completions. They find spsolve on PATH, through a wrapper that logs its calls.
load common

prepare() {
    local bin=$BATS_TEST_TMPDIR/bin
    CALLS=$BATS_TEST_TMPDIR/calls.txt
    mkdir "$bin"
    printf '#!/bin/bash\necho "$*" >>%q\nexec %q "$@"\n' "$CALLS" "$SPSOLVE" >"$bin/spsolve"
    chmod +x "$bin/spsolve"
    PATH=$bin:$PATH
    cp "$SAMPLES"/{unsymmetric,unsymmetric_b,tall}.mtx .
    cp "$SAMPLES/hermitian.mtx" "./-it's \$(odd).mtx"
}

@test "the loop keeps each solution, and tells of failures" {
    prepare
    run -0 "$ROOT/examples/loop.sh"
    spsolve -quiet unsymmetric.mtx -rhs=unsymmetric_b.mtx -out=x
    same_solution solutions/unsymmetric.x.mtx x
    [[ ${#lines[@]} == 3 && -s "solutions/-it's \$(odd).x.mtx" ]]
    matrix 'coordinate real general' '1 1 1' '1 1 0' >singular.mtx
    run -1 "$ROOT/examples/loop.sh"
    prints './singular.mtx: exit code 4'
    prints './tall.mtx: solved'
}

@test "GNU parallel gives each of its slots a GPU" {
    prepare
    HOME=$PWD "$ROOT/examples/gpus.sh" 2 -it* tall.mtx unsymmetric.mtx >records.json
    jq -es 'all(.status == "ok") and (map(.file[:4]) | sort) == ["-it'\''", "tall", "unsy"]' records.json
    [[ $(grep -o -- '-device=[0-9]*' "$CALLS" | sort -u | xargs) == '-device=0 -device=1' ]]
}

@test "the tasks of a Slurm array solve every matrix once" {
    prepare
    for tasks in 2 5; do
        for ((task = 0; task < tasks; task++)); do
            SLURM_ARRAY_TASK_ID=$task SLURM_ARRAY_TASK_COUNT=$tasks "$ROOT/examples/slurm-array.sh" ./*.mtx
        done
        jq -es 'all(.status == "ok") and length == 4 and (map(.file) | unique | length) == 4' records-*.json
    done
}

# What Bash offers at the end of a command line.
bash_offers() {
    # shellcheck disable=SC2016 # the inner shell expands them
    COMP_LINE=$1 COMP_POINT=${#1} bash -c 'source "$0"; compopt() { :; }
        _spsolve spsolve "${COMP_LINE##*[ =]}"; echo "${COMPREPLY[*]}"' "$ROOT/packaging/completion.bash"
}

@test "Bash completes every flag and keyword, and leaves paths to the shell" {
    prepare
    [[ $(bash_offers 'spsolve -') == "$(spsolve -help | grep -Po '^  \K-[\w-]+=?' | xargs)" ]]
    [[ $(bash_offers 'spsolve A.mtx --pre') == --precision= ]]
    [[ $(bash_offers 'spsolve -backend=') == 'auto cpu gpu both' ]]
    [[ $(bash_offers 'spsolve -R=qr,l') == 'qr,ldl qr,lu qr,lsmr' ]]
    [[ $(bash_offers 'spsolve --p sym') == 'symrcm symamd' ]]
    [[ $(bash_offers 'spsolve -json -qu') == -quiet ]]
    [[ -z $(bash_offers 'spsolve -rhs=') && -z $(bash_offers 'spsolve -json ta') ]]
}

@test "zsh is told of every flag, with its description and keywords" {
    prepare
    # shellcheck disable=SC2016 # zsh expands them
    run -0 zsh -fc '_call_program() { "${@:2}" }; _arguments() { print -rl -- $@ }
        words=(spsolve); source $0' "$ROOT/packaging/completion.zsh"
    [[ $(grep -Po '^\*?\K-[\w-]+=?(?=\[.+\])' <<<"$output") == "$(spsolve -help | grep -Po '^  \K-[\w-]+=?')" ]]
    prints '-backend=\[where to solve\]:keyword:\(auto cpu gpu both\)'
    prints '\*-rhs=\[.*\]:path:_files'
}
