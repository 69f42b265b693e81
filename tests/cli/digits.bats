#!/usr/bin/env bats
# The seeded property tests in tests/digits, which hold x to solutions that are known to 100 digits.
load common

# holds SEEDS FLAG...: on that many systems of each family, times SPSOLVE_TEST_EFFORT.
holds() {
    "${PYTHON:-python3}" -B "$ROOT/tests/digits/check.py" "$SPSOLVE" --seeds $(($1 * ${SPSOLVE_TEST_EFFORT:-1})) \
        -- -backend="$BACKEND" "${@:2}"
}

@test "exit 0 comes with the digits promised, and no well-conditioned system is refused" { holds 40; }
@test "so it is under -R=qr" { holds 10 -R=qr; }
@test "so it is under -precision=mixed" { holds 10 -precision=mixed; }
