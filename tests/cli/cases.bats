#!/usr/bin/env bats
# Small inputs of kinds that solvers get wrong. tests/cases/cases.tsv gives each one's arguments, exit codes,
# solution or message, and the reason for it. The .xz matrices are too large to keep, and lie in the corpus.
load common

TABLE=$ROOT/tests/cases/cases.tsv

# Runs the row that has the test's name.
check_case() {
    local arguments codes solution cause out=$PWD/x.mtx folder=${TABLE%/*} allowed=1e-9
    IFS=$'\t' read -r _ arguments codes solution cause _ < <(grep "^$BATS_TEST_DESCRIPTION"$'\t' "$TABLE")
    if [[ $arguments == *.xz* ]]; then
        needs_corpus
        folder=$SPSOLVE_CORPUS/cases
    fi
    [[ $codes != *'|'* ]] || allowed=1e-6 # where a refusal is right, so are the six digits that exit 0 promises
    read -ra arguments <<<"$arguments"
    echo earlier >"$out"
    run --separate-stderr env -C "$folder" "$SPSOLVE" -backend="$BACKEND" -out="$out" "${arguments[@]}"
    [[ $status =~ ^($codes)$ ]] || fail "exit $status, not $codes"
    folder_holds x.mtx
    if ((status == 0)); then
        same_solution "$out" "$folder/$solution" $allowed
    else
        says "$cause"
        [[ $(<"$out") == earlier ]]
    fi
}

@test "every row of the table is a test" {
    diff <(tail -n +2 "$TABLE" | cut -f 1) <(sed -n 's/^@test "\(.*\)" { check_case; }$/\1/p' "$BATS_TEST_FILENAME")
}

@test "lower_only_general" { check_case; }
@test "upper_under_symmetric" { check_case; }
@test "both_triangles_symmetric" { check_case; }
@test "unassembled_duplicates" { check_case; }
@test "zero_based_indices" { check_case; }
@test "asymmetric_by_one_ulp" { check_case; }
@test "indefinite_positive_diagonal" { check_case; }
@test "floating_network" { check_case; }
@test "no_diagonal_sparse_rhs" { check_case; }
@test "tiny_scale" { check_case; }
@test "nan_entry" { check_case; }
@test "diagonal_metis" { check_case; }
@test "wide_minimum_norm" { check_case; }
@test "file_cut_short" { check_case; }
@test "sizes_wrap_32_bits" { check_case; }
@test "one_by_one_bom_crlf" { check_case; }
@test "upper_triangular_transposed" { check_case; }
@test "not_triangular" { check_case; }
@test "complex_transpose" { check_case; }
@test "complex_adjoint" { check_case; }
@test "hermitian_indefinite" { check_case; }
@test "complex_symmetric" { check_case; }
@test "complex_symmetric_cholesky" { check_case; }
@test "real_matrix_complex_sides" { check_case; }
@test "singular_indefinite" { check_case; }
@test "penalty_boundary_krylov" { check_case; }
@test "few_digits_after_plain_refinement" { check_case; }
@test "heavy_rows_disagree" { check_case; }
@test "asymmetric_where_terms_cancel" { check_case; }
@test "negative_definite" { check_case; }
@test "neumann_unbalanced_source" { check_case; }
@test "hermitian_diagonal_dust" { check_case; }
@test "wide_with_dense_columns" { check_case; }
@test "tikhonov_with_a_pinned_value" { check_case; }
@test "penalty_row_given_twice" { check_case; }
@test "substitution_amplifies_rounding" { check_case; }
@test "vandermonde_in_exact_integers" { check_case; }
@test "wide_deficient_weighted" { check_case; }
@test "barrier_terms_called_singular" { check_case; }
@test "zero_diagonal_first_ilu" { check_case; }
@test "unstable_ilu_by_default" { check_case; }
@test "gzip_with_one_bit_flipped" { check_case; }
@test "amgx_system_file" { check_case; }
@test "plain_text_rhs" { check_case; }
@test "field_named_float" { check_case; }
@test "indices_written_as_floats" { check_case; }
