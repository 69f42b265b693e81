#!/usr/bin/env bats
# Outputs that would harm an input, or could not be put in place.
load common

# scalars PATH...: 1 x 1 matrices, which serve as any input.
scalars() {
    for path; do
        mkdir -p "$(dirname "$path")"
        matrix 'array real general' '1 1' 2 >"$path"
    done
}

snapshot() {
    find . -printf '%p %y %i %l\n' -type f -exec cksum {} + | sort
}

# refuses REGEX ARGUMENT...: exits 2, says so, and changes nothing in the folder.
refuses() {
    local before
    before=$(snapshot)
    exits 2 "${@:2}"
    says "$1"
    [[ $(snapshot) == "$before" ]] || fail "the folder has changed"
}

@test "no output may be an input, under any name or link" {
    scalars A b x0 L U
    mkdir folder
    for input in A b x0 L U; do
        ln -s $input soft.png
        ln $input hard.png
        for output in -out=$input -save="$PWD/folder/../$input" -out=soft.png -save=hard.png -plot={soft,hard}.png; do
            refuses "${output%%=*} would overwrite an input: .* $input;" \
                -R=gmres A -rhs=b -x0=x0 -lower=L -upper=U "$output"
        done
        rm soft.png hard.png
    done
    ln -s A link
    refuses 'A is the same file as the matrix link' link -out=A -save=new/
    exits 0 A -out=b
}

@test "nor a right-hand side that comes with the matrix" {
    scalars P/A.mtx P/A_b.mtx
    refuses 'the right-hand side P/A_b.mtx' P/A.mtx -rhs=bundled -out=P/A_b.mtx
    ln P/A_b.mtx A.x.mtx
    refuses 'the right-hand side P/A_b.mtx' P -rhs=bundled -out=.
    scalars bundled
    exits 0 P/A.mtx -rhs=bundled -out=bundled
}

# shellcheck disable=SC2094 # that is the mistake under test
@test "nor a file behind a standard stream or a descriptor" {
    scalars A b
    refuses 'the matrix on standard input' - -out=A <A
    refuses 'the matrix /dev/stdin' /dev/stdin -save=A <A
    refuses 'the right-hand side on standard input' A -rhs=- -out=b <b
    refuses 'the matrix A' A -out=/dev/fd/7 7>>A
    to_matrix() { spsolve "$@" >>A; }
    run -2 to_matrix A -out=-
    cmp A b
    exits 3 /dev/null -out=/dev/null
}

@test "a named pipe is not both, which would wait for ever" {
    mkfifo pipe
    refuses 'the matrix pipe' pipe -out=pipe -timeout=60
}

@test "in a batch no run begins if any would overwrite the input of any other" {
    scalars first.mtx A.mtx out/A.x.mtx
    refuses 'out/A.x.mtx is the same file' first.mtx A.mtx out/A.x.mtx -out=out
    refuses 'out/A.x.mtx is the same file' out/A.x.mtx A.mtx -out=out -plot=new/
    refuses 'the right-hand side' first.mtx A.mtx -rhs=out/A.x.mtx -out=out
    ln -s ../first.mtx out/A.qr.nd.saved.mtx
    refuses 'A.qr.nd.saved.mtx is the same file as the matrix ./first.mtx' . -R=lu,qr -P=none,nd -save=out
    exits 0 . -out=out
    exits 0 . -out=out
}

@test "without a matrix, no file is replaced" {
    scalars A.mtx A.png out/A.x.mtx
    ln -s A.mtx link
    for words in '-out A.mtx' '-save A.mtx' '-plot A.png' '-out link' '-out out' '-info -save A.mtx'; do
        read -ra arguments <<<"$words"
        refuses 'would replace .* no matrix was named' "${arguments[@]}"
    done
    exits 0 -out=new.mtx
    exits 0 -out=/dev/null
    spsolve -quiet -out=/dev/stdout >A.mtx
    cmp A.mtx new.mtx
}

@test "a file that is a mount point is refused before the input is read" {
    needs_private_mounts
    mkdir disk
    echo earlier | tee x.mtx >other
    # shellcheck disable=SC2016 # the inner shell expands it
    run -1 --separate-stderr with_tmpfs disk 'mount --bind other x.mtx && $SPSOLVE absent.mtx -out=x.mtx'
    says 'cannot write x.mtx: .*mount point'
    # shellcheck disable=SC2016
    run -1 --separate-stderr with_tmpfs disk 'mount -o remount,ro,bind disk && $SPSOLVE absent.mtx -out=disk/x.mtx'
    says 'cannot write disk/x.mtx: read-only'
}

@test "so is an immutable or append-only file or folder" {
    mkdir folder
    echo earlier >folder/x.mtx
    chattr +a folder && chattr -a folder || skip "this user or file system cannot set attributes"
    for case in {i,a}:folder/x.mtx:x {i,a}:folder:{x,new}; do
        IFS=: read -r attribute path name <<<"$case"
        chattr "+$attribute" "$path"
        run --separate-stderr spsolve absent.mtx -out="folder/$name.mtx"
        chattr "-$attribute" "$path"
        ((status == 1)) || fail "exit $status for $case"
        says "cannot write folder/$name.mtx: .*not permitted"
    done
    (cd folder && folder_holds x.mtx)
}

@test "so is another user's file in a sticky folder, and a write-protected one" {
    unprivileged() { setpriv --bounding-set=-all --inh-caps=-all "$SPSOLVE" -backend=cpu "$@"; }
    ((EUID == 0)) && unprivileged -help >/dev/null || skip "only root can give files away"
    mkdir -m 1777 sticky
    echo earlier | tee sticky/{theirs,mine} >protected
    chmod 666 sticky/theirs
    chmod 444 protected
    chown 1 sticky sticky/theirs
    run -1 --separate-stderr unprivileged absent.mtx -out=sticky/theirs
    says 'cannot write sticky/theirs: .*sticky'
    run -1 --separate-stderr unprivileged absent.mtx -out=protected
    says 'cannot write protected: permission denied'
    run -0 unprivileged "$SAMPLES/tall.mtx" -out=sticky/mine
    exits 0 "$SAMPLES/tall.mtx" -out=sticky/theirs
}
