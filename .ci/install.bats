#!/usr/bin/env bats
# The ways to install. These build, and change the system, so only CI runs them. The builds from a clone take
# -O1, which compiles in less than half the time.
bats_require_minimum_version 1.5.0

setup() {
    ROOT=$(realpath "$BATS_TEST_DIRNAME/..")
    cd "$BATS_TEST_TMPDIR" || return
}

# works PREFIX: the main job and a picture, far from the sources.
works() {
    mkdir elsewhere
    cd elsewhere || return
    run -0 "$1/bin/spsolve" -R=chol -file="$1/share/spsolve/matrices/lap2D_5pt_n100.mtx" -plot=A.png
    [[ $output == *'x[9999] = 5.147265E+00' && -s A.png ]]
    cd .. || return
}

# links PREFIX: the installed examples build against the shared and the static library, by both tools, and run.
links() {
    local examples=$1/share/spsolve/examples shared static libdir
    # pkg-config escapes the spaces in a path, and `read` undoes that.
    # shellcheck disable=SC2162
    {
        read -a shared < <(pkg-config --cflags --libs spsolve)
        read -a static < <(pkg-config --cflags --libs --static spsolve)
        read libdir < <(pkg-config --variable=libdir spsolve)
    }
    cc "$examples/newton.c" "${shared[@]}" -lm -o shared
    cc "$examples/newton.c" "${static[@]/#-lspsolve/-l:libspsolve.a}" -o static
    cmake -S "$examples" -B cmake -DCMAKE_PREFIX_PATH="$1"
    cmake --build cmake --target newton solve
    LD_LIBRARY_PATH=$libdir ./shared
    ./static
    cmake/newton
    cmake/solve
    [[ $(readelf --dynamic shared cmake/newton | grep -Fc '[libspsolve.so.1]') == 2 ]]
    [[ $(readelf --dynamic static cmake/solve) != *libspsolve* ]]
}

# imports ENVIRONMENT: the package and its command work there, far from the sources.
imports() {
    run -0 "$1/bin/python" -I -c 'import spsolve; print(spsolve.solve([[4, 1], [2, 3]], [6, 8]))'
    [[ $output == '[1. 2.]' ]]
    run -0 "$1/bin/spsolve" -R=chol -file="$ROOT/matrices/lap2D_5pt_n100.mtx"
    [[ $output == *'x[9999] = 5.147265E+00' ]]
}

@test "the package installs, works and is removed" {
    as_root=(env)
    ((EUID == 0)) || as_root=(sudo)
    make -C "$ROOT" deb
    "${as_root[@]}" dpkg --install "$ROOT"/build/spsolve_*.deb
    works /usr
    links /usr
    [[ $(/sbin/ldconfig --print-cache) == *libspsolve.so.1* ]]
    [[ $(dpkg-query --show --showformat='${Depends}' spsolve) == *libarchive*libmetis* ]]
    dpkg --listfiles spsolve | grep -qx /usr/share/man/man1/spsolve.1.gz
    zsh -fc 'autoload compinit && compinit -uD && [[ $_comps[spsolve] == _spsolve ]]'
    "${as_root[@]}" dpkg --purge spsolve
    [[ ! -e /usr/bin/spsolve && ! -e /usr/share/spsolve && ! -e /usr/include/spsolve.h ]]
}

@test "a clone builds, installs, works and uninstalls" {
    git clone --quiet "file://$ROOT" clone
    where=(DESTDIR="$PWD/staged here" PREFIX=/opt/sp)
    make -C clone -j"$(nproc)" NVCC= CFLAGS=-O1 install "${where[@]}"
    make -C clone clean
    works "$PWD/staged here/opt/sp"
    PKG_CONFIG_PATH="$PWD/staged here/opt/sp/lib/pkgconfig" links "$PWD/staged here/opt/sp"
    [[ -s "staged here/opt/sp/share/bash-completion/completions/spsolve" ]]
    make -C clone uninstall "${where[@]}"
    [[ -z $(find 'staged here' ! -type d -o -name spsolve) ]]
}

@test "the wheel installs without a compiler, and brings its libraries" {
    make -C "$ROOT" wheel
    python3 -m venv fresh
    PATH=$PWD/fresh/bin pip install --quiet --no-compile --only-binary :all: "$ROOT"/build/wheel/spsolve-*manylinux*.whl
    imports fresh
    site=$(echo fresh/lib/python*/site-packages)
    grep -q cudaGetDeviceCount "$site/spsolve/libspsolve.so.1"
    [[ -e $site/spsolve/py.typed ]]
    ldd "$site"/spsolve/*.so* "$site/spsolve.scripts/spsolve" >libraries
    run -1 grep -vE ":$|/site-packages/|linux-vdso|ld-linux|/lib(c|m|dl|rt|pthread|z|gcc_s|stdc\+\+)\.so" libraries
    fresh/bin/pip install --quiet --no-compile --constraint "$ROOT/.ci/requirements.txt" casadi
    run -0 fresh/bin/python -I "$ROOT/examples/python/hanging_chain.py"
    [[ $output == *'sags by 0.796'* ]]
}

@test "pip installs from the checkout, and from its git URL" {
    python3 -m venv fresh
    fresh/bin/pip install --quiet --no-compile "$ROOT"
    imports fresh
    fresh/bin/pip uninstall --quiet --yes spsolve
    [[ ! -e fresh/bin/spsolve ]]
    NVCC='' CFLAGS=-O1 fresh/bin/pip install --quiet --no-compile "git+file://$ROOT"
    imports fresh
}

@test "the source archive holds what a clone does" {
    make -C "$ROOT" dist
    diff <(git -C "$ROOT" ls-tree -r --name-only HEAD | sort) \
        <(tar -tf "$ROOT"/build/spsolve-*.tar.gz | sed -n 's|^spsolve-[0-9.]*/\(.*[^/]\)$|\1|p' | sort)
}
