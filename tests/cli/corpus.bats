#!/usr/bin/env bats
# Public matrices and format samples, which the project does not hold. SPSOLVE_CORPUS names their folder.
load common

# check SET PATTERN [FLAG...]
check() {
    needs_corpus
    "${PYTHON:-python3}" "$ROOT/tests/check.py" "$SPSOLVE" "$1" --corpus "$SPSOLVE_CORPUS" --only "$2" \
        -- -backend="$BACKEND" "${@:3}"
}

@test "files of every format are read or refused as their index says" { check formats .; }
@test "positive definite matrices" { check matrices '^spd/'; }
@test "indefinite matrices" { check matrices '^indefinite/'; }
@test "unsymmetric matrices" { check matrices '^unsymmetric/'; }
@test "complex matrices" { check matrices '^complex/'; }
@test "rectangular matrices" { check matrices '^rectangular/'; }
@test "singular matrices" { check matrices '^singular/'; }
@test "all matrices under -P=symamd" { check matrices ' auto$' -P=symamd; }
@test "all matrices under -P=metis" { check matrices ' auto$' -P=metis; }
@test "all matrices under -P=nd" { check matrices ' auto$' -P=nd; }
@test "the regular square matrices get 13 right digits, and an honest estimate" { check digits .; }
