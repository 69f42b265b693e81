# What the tests of the system's limits share, for spsolve and spsolve-mpi.

needs_no_sanitizer() {
    ! grep -q __asan_init "$SPSOLVE" || skip "ASan cannot run under these limits"
}

# use_openblas BUILD: later runs load Debian's libopenblas0-BUILD, installed or in a folder under SPSOLVE_OPENBLAS.
use_openblas() {
    LD_LIBRARY_PATH=$(compgen -G "${SPSOLVE_OPENBLAS:-/usr/lib/*}/openblas-$1") || skip "libopenblas0-$1 is missing"
    export LD_LIBRARY_PATH
}

# needs_idle_user PROGRAM...: root is exempt from ulimit -u, so "${AS_IDLE_USER[@]}" runs a command as a user who has
# no other process. That user can reach copies of the programs in the present folder, which is a new one.
needs_idle_user() {
    local id=$((2000000 + BASHPID))
    AS_IDLE_USER=(setpriv --reuid="$id" --regid="$id" --clear-groups)
    "${AS_IDLE_USER[@]}" true || skip "only root can become another user"
    OPEN_FOLDER=$(mktemp -d -p /tmp)
    chmod 777 "$OPEN_FOLDER"
    install -t "$OPEN_FOLDER" "$@"
    cd "$OPEN_FOLDER" || return
}

teardown() {
    [[ -z ${OPEN_FOLDER:-} ]] || rm -r "$OPEN_FOLDER"
}
