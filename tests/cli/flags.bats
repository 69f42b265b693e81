#!/usr/bin/env bats
# Reading the command line, and the documents that describe it.
load common

@test "flags take one or two dashes, any case, and = or a space" {
    exits 0 --JSON -r LU --p=SymRCM -File "$SAMPLES/unsymmetric.mtx"
    record '.method == "lu" and .ordering == "symrcm" and .rows == 100'
}

@test "the last value of a repeated choice holds" {
    exits 0 -json -R=qr -R=lu "$SAMPLES/unsymmetric.mtx"
    record '.method == "lu"'
}

@test "after -- a word with a dash is a path" {
    cp "$SAMPLES/tall.mtx" ./-R
    exits 0 -json -- -R
    record '.file == "-R" and .rows == 150'
}

@test "an unknown flag names the nearest one" {
    for pair in analyze:analyse thread=2:threads -jsno:json ouput=x:out trans:transpose mem=1G:memory; do
        exits 2 "-${pair%:*}"
        says "did you mean -${pair#*:}\?"
    done
}

@test "an unknown value names the nearest one" {
    for pair in R=cholesky:R=chol R=ldlt:R=ldl P=amd:P=symamd P=rcm:P=symrcm backend=gpus:backend=gpu; do
        exits 2 "-${pair%:*}"
        says "did you mean -${pair#*:}\?"
    done
}

@test "a bad or missing value names its flag" {
    for flag in -threads={0,-1,2x,1.5,99999999999999999999} -base=2 -device=-1 -memory={0,8X,G,-1G,nan,1e30} \
        -gpu-memory={0,8X,-1G} -timeout={0,-1,1m,inf} -digits={-1,16,6.5,all,} -force=yes -out= -R -cond=yes; do
        exits 2 "$flag"
        says "^spsolve: ${flag%%=*} "
        [[ -z $output ]]
    done
}

@test "a flag is not taken for the value of the one before" {
    exits 2 -out -quiet
    folder_holds
}

@test "flags that cannot all be obeyed are refused" {
    for flags in '-transpose -adjoint' '-info -analyse' '-info -out=x' '-info -cond' '-info -rhs=b' \
        '-R=tri -P=metis' '-backend=cpu -device=0' '- -rhs=-' '-out=- -save=-' '-out=x -save=x' \
        '-json -csv' 'a.mtx b.mtx -out=x' '-R=lu,qr -save=-' 'a.mtx b.mtx -rhs=-' '-R=lu,qr -M=ilu' \
        '-info -force' '-analyse -digits=6' '-R=cg -digits=0' '-backend=cpu -gpu-memory=1G'; do
        read -ra words <<<"$flags"
        exits 2 "${words[@]}"
    done
    folder_holds
}

@test "-out and -save may not reach one file by two paths" {
    ln -s x.mtx link.mtx
    for other in ./x.mtx link.mtx; do
        exits 2 -out=x.mtx -save=$other
        says 'same file'
    done
    folder_holds link.mtx
}

@test "-memory takes sizes with or without a unit" {
    for size in 8G 8g 7.5GiB 8000MB 1T 8000000k 8000000000; do
        exits 0 -quiet -memory="$size" "$SAMPLES/triangular.mtx"
    done
}

@test "-threads overrides OMP_NUM_THREADS, which overrides the CPUs allowed" {
    OMP_NUM_THREADS=3 exits 0 -json -info
    record '.threads == 3'
    OMP_NUM_THREADS=3 exits 0 -json -info -threads=5
    record '.threads == 5'
    unset OMP_NUM_THREADS
    run -0 taskset -c "$(grep -Po 'Cpus_allowed_list:\s*\K\d+' /proc/self/status)" "$SPSOLVE" -json -info
    record '.threads == 1'
}

@test "-version names the release, the BLAS and the GPU" {
    exits 0 -version
    prints 'spsolve [0-9]+\.[0-9]+\.[0-9]+'
    prints 'BLAS: built in, on vectors of [0-9]+ bits'
    prints 'GPU: .+'
    grep -qF "\"${lines[0]}\"" "$ROOT/man/spsolve.1"
}

@test "-h and -help print the same help, within 80 columns" {
    exits 0 -h
    prints 'Usage: spsolve .*'
    [[ $output == "$(spsolve --help)" && -z $stderr ]]
    (($(wc -L <<<"$output") <= 80))
}

@test "the man page lists the flags and keywords of the help, and no others" {
    spsolve -help | awk '/^  -/ { print $1 }' | sort >help.txt
    manual_flags "$ROOT/man/spsolve.1" >man.txt
    grep -qx -- '-R=auto|chol|ldl|lu|qr|tri|cg|gmres|bicgstab|minres|lsmr' help.txt
    diff help.txt man.txt
}

@test "the man page names every key of the record" {
    {
        spsolve -json -cond -out=x.mtx "$SAMPLES/indefinite.mtx"
        spsolve -json "$SAMPLES/tall.mtx"
        spsolve -json -logdet -factors=f -nullspace=n.mtx "$SAMPLES/indefinite.mtx"
        spsolve -json -info
        spsolve -json -R=cg
    } >records.json
    for key in $(jq -rs '[.. | objects | keys[]] | unique[]' records.json); do
        sed -n '/^\.SH "JSON RECORD"/,/^\.SH [^"]/p' "$ROOT/man/spsolve.1" | grep -Eq "^\.B.*\b$key\b" ||
            fail "$key is not documented"
    done
}
