# What the Bats files share. Each test runs in an empty folder of its own.
# shellcheck disable=SC2034 # the tests use these variables
bats_require_minimum_version 1.5.0

ROOT=$(realpath "$BATS_TEST_DIRNAME/../..")
SAMPLES=$ROOT/matrices
SPSOLVE=${SPSOLVE:-$ROOT/build/spsolve}
BACKEND=${SPSOLVE_TEST_BACKEND:-cpu}

setup() {
    mkdir "$BATS_TEST_TMPDIR/work"
    cd "$BATS_TEST_TMPDIR/work" || return
}

# The command on the back end under test, unless the arguments name another.
spsolve() {
    "$SPSOLVE" -backend="$BACKEND" "$@"
}

# exits CODE ARGUMENT...: runs it into $output and $stderr. A failure must come with a message.
exits() {
    run --separate-stderr "-$1" spsolve "${@:2}"
    (($1 == 0)) || says '^spsolve: .'
}

# prints REGEX: some line of standard output is just that.
prints() {
    grep -Eqx -- "$1" <<<"$output" || fail "no line matches $1"
}

# says REGEX: standard error has it, in any letter case.
says() {
    grep -Eqi -- "$1" <<<"$stderr" || fail "standard error lacks $1: $stderr"
}

# record FILTER: standard output is one line of JSON for which the jq filter is true.
record() {
    [[ $output && $output != *$'\n'* ]] || fail "not one line"
    jq -e "$@" <<<"$output" >/dev/null || fail "not true: $*"
}

fail() {
    echo "$1" >&2
    return 1
}

# folder_holds NAME...: these files are in the test's folder, and no others, hidden or not.
folder_holds() {
    [[ $(ls -A) == "$(printf '%s\n' "$@" | sort)" ]] || fail "the folder holds $(ls -A)"
}

# matrix 'FORMAT FIELD SYMMETRY' LINE...: a Matrix Market file on standard output.
matrix() {
    printf '%s\n' "%%MatrixMarket matrix $1" "${@:2}"
}

# same_solution FOUND WANTED [ERROR]: two Matrix Market arrays agree to that, or 1e-9, of the largest wanted number.
same_solution() {
    awk -v allowed="${3:-1e-9}" '
         function abs(v) { return v < 0 ? -v : v }
         FNR == 1 { file++ }
         /^%/ { next }
         !shape[file] { shape[file] = $1 " x " $2; next }
         { for (f = 1; f <= NF; f++) { value[file, ++count[file]] = $f; if ($f !~ /^[-+.0-9eE]+$/) exit bad = 1 } }
         END {
             for (i = 1; i <= count[2]; i++) {
                 if (abs(value[2, i]) > size) size = abs(value[2, i])
                 if (abs(value[1, i] - value[2, i]) > error) error = abs(value[1, i] - value[2, i])
             }
             exit bad || !count[1] || count[1] != count[2] || shape[1] != shape[2] || error > allowed * size
         }' "$1" "$2" || fail "$1 differs from $2"
}

# manual_flags PAGE: the flags that it describes, as the help spells them, sorted.
manual_flags() {
    sed -n '/^\.SH OPTIONS/,/^\.SH [^O]/ { /^\.T[PQ]$/ { n; s/^\.[BIR]* //; s/\\//g; s/ //g; p } }' "$1" | sort
}

# with_tmpfs FOLDER SCRIPT: runs the script where a file system of 64 KiB, which nothing else sees, covers the folder.
with_tmpfs() {
    unshare --mount --map-root-user sh -c "mount -t tmpfs -o size=64k none $1 && $2"
}

needs_private_mounts() {
    with_tmpfs . true || skip "this user cannot make a mount namespace"
    export SPSOLVE BACKEND
}

# Makes later runs of this test find no GPU, whatever the machine has.
hide_gpus() {
    export CUDA_VISIBLE_DEVICES=
}

needs_corpus() {
    [[ ${SPSOLVE_CORPUS:-} ]] || skip "SPSOLVE_CORPUS is not set"
}

needs_gpu() {
    [[ $BACKEND == gpu ]] || skip "make test-gpu runs it"
}
