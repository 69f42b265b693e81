#include <inttypes.h>
#include <math.h>

#include "apps/cli/styles.h"

enum { ENTRIES_SHOWN = 10 };

static const char *label(const sp_report *report)
{
    return report->backend == SP_BACKEND_GPU ? "GPU" : "CPU";
}

const char *cli_symmetry_name(const cli_result *a)
{
    unsigned symmetry = a->description.symmetry;
    if (a->rows != a->cols)
        return a->rows > a->cols ? "tall" : "wide";
    if (a->field == SP_COMPLEX && (symmetry & SP_HERMITIAN))
        return "Hermitian";
    return symmetry & SP_SYMMETRIC ? "symmetric" : "unsymmetric";
}

static void print_description(FILE *stream, const cli_result *a)
{
    const sp_description *d = &a->description;
    fprintf(stream, "kind: %s %s\n", sp_field_name(a->field), cli_symmetry_name(a));
    if (a->rows == a->cols)
        fprintf(stream, "pattern: %.1f%% symmetric\n", floor(1000 * d->pattern_symmetry) / 10);
    fprintf(stream, "bandwidth: %d lower, %d upper\n", d->lower_bandwidth, d->upper_bandwidth);
    fprintf(stream, "diagonal: %d positive, %d zero, %d dominant\n", d->positive_diagonal, d->zero_diagonal,
            d->dominant_rows);
    fprintf(stream, "rows: %d empty, %d dense, the longest has %d entries\n", d->empty_rows, d->dense_rows,
            d->longest_row);
    fprintf(stream, "columns: %d empty\n", d->empty_cols);
    fprintf(stream, "magnitudes: %E to %E, %" PRId64 " stored zeros\n", d->min_magnitude, d->max_magnitude,
            d->stored_zeros);
    fprintf(stream, "-R=auto picks %s%s\n", cli_method_names[a->usual_method],
            a->usual_method == SP_METHOD_CHOL ? ", then ldl if A proves indefinite" : "");
}

static const char *reason_to_give_up(const sp_report *report)
{
    switch (report->given_up_for) {
    case SP_BREAKDOWN:
        return report->method == SP_METHOD_LSMR ? "A may be rank deficient" : "it was unstable";
    case SP_ZERO_PIVOT:
        return "it met a zero pivot";
    case SP_NOT_DEFINITE:
        return "it was not definite";
    case SP_NOMEM:
        return "it did not fit in memory";
    default:
        return "it did not converge";
    }
}

static void print_analysis(FILE *stream, const sp_report *report)
{
    fprintf(stream, "method %s, ordering %s, on the %s\n", cli_method_names[report->method],
            cli_ordering_name(report->ordering), label(report));
    if (report->precision != SP_DOUBLE)
        fprintf(stream, "precision: %s\n", cli_precision_names[report->precision]);
    if (!sp_method_iterates(report->method)) {
        fprintf(stream, "factor: %" PRId64 " entries, %.3g flops\n", report->factor_nnz, report->flops);
        if (report->streamed_bytes)
            fprintf(stream, "streamed through %.1f MiB of host memory\n",
                    (double)report->streamed_bytes / 0x1p20);
        return;
    }
    fprintf(stream, "preconditioner %s: %" PRId64 " entries\n",
            cli_preconditioner_name(report->preconditioner), report->factor_nnz);
    if (report->given_up_for)
        fprintf(stream, "first choice %s was given up: %s\n", cli_preconditioner_name(report->given_up),
                reason_to_give_up(report));
    if (report->levels > 0)
        fprintf(stream, "multigrid: %d level%s, operator complexity %.2f\n", report->levels,
                report->levels == 1 ? "" : "s", report->complexity);
    if (report->shift > 0)
        fprintf(stream, "diagonal shift: %g\n", report->shift);
    if (report->format != SP_FORMAT_AUTO)
        fprintf(stream, "storage of A: %s\n", cli_format_names[report->format]);
}

static void print_cluster(FILE *stream, const cli_run *run)
{
    const cli_cluster *cluster = &run->result->cluster;
    fprintf(stream, "MUMPS on %d rank%s, %s, with %s\n", cluster->ranks, cluster->ranks == 1 ? "" : "s",
            run->options->scratch ? "out of core" : "in core",
            cluster->mumps_ordered ? "its own ordering" : "a supplied permutation");
}

static void print_memory_needed(FILE *stream, const sp_report *report)
{
    fprintf(stream, "memory needed: %.1f MiB", (double)report->host_bytes_needed / 0x1p20);
    if (cli_this.is_cluster)
        fputs(" in the rank that needs most", stream);
    if (report->device_bytes_needed)
        fprintf(stream, ", and %.1f MiB on the GPU", (double)report->device_bytes_needed / 0x1p20);
    fputc('\n', stream);
}

static void print_forward_error(FILE *stream, const sp_report *report, const char *of)
{
    int digits = sp_right_digits(report->forward_error);
    if (isfinite(report->forward_error))
        fprintf(stream, "forward error: %E, so %s is right to %d digit%s\n", report->forward_error, of,
                digits, digits == 1 ? "" : "s");
    else
        fprintf(stream, "forward error: unknown, so no digit of %s is sure\n", of);
}

static void print_dropped(FILE *stream, const cli_run *run, const cli_unknowns *dropped)
{
    bool transposed = run->options->transpose || run->options->adjoint;
    bool is_wide = transposed ? run->result->cols < run->result->rows : run->result->rows < run->result->cols;
    fprintf(stream, "dropped %s:", is_wide != transposed ? "rows" : "columns");
    for (sp_idx k = 0; k < SP_MIN(dropped->count, ENTRIES_SHOWN); k++)
        fprintf(stream, " %d", dropped->index[k] + run->options->base);
    if (dropped->count > ENTRIES_SHOWN)
        fprintf(stream, " and %d more", dropped->count - ENTRIES_SHOWN);
    fputc('\n', stream);
}

static void print_determinant(FILE *stream, const sp_report *report, sp_field field)
{
    fprintf(stream, "log|det A| = %.15g\n", report->logdet);
    if (field == SP_COMPLEX)
        fprintf(stream, "sign of det A = %.15g%+.15gi\n", report->det_sign[0], report->det_sign[1]);
    else
        fprintf(stream, "sign of det A = %g\n", report->det_sign[0]);
}

static void print_findings(FILE *stream, const cli_run *run, int attempt)
{
    const sp_report *report = &run->result->attempt[attempt].report;
    if (report->rank >= 0)
        fprintf(stream, "rank: %d\n", report->rank);
    if (run->dropped[attempt].count > 0)
        print_dropped(stream, run, &run->dropped[attempt]);
    if (report->has_nullity)
        fprintf(stream, "nullity: %d\n", report->nullity);
    if (report->nullity > 0 && cli_knows_inconsistency(run->result, attempt))
        fprintf(stream, "inconsistency of b: %E\n", report->inconsistency);
    if (report->has_inertia)
        fprintf(stream, "inertia: %d positive, %d negative, %d zero\n", report->inertia[0],
                report->inertia[1], report->inertia[2]);
    if (!isnan(report->cond))
        fprintf(stream, "condition number, 1-norm estimate: %E\n", report->cond);
    if (report->has_determinant)
        print_determinant(stream, report, run->result->field);
}

static void print_quality(FILE *stream, const sp_report *report)
{
    const char *on = label(report);
    fprintf(stream, "(%s) |b - A*x| = %E\n", on, report->norms.r);
    fprintf(stream, "(%s) |A| = %E\n", on, report->norms.a);
    fprintf(stream, "(%s) |x| = %E\n", on, report->norms.x);
    fprintf(stream, "(%s) |b| = %E\n", on, report->norms.b);
    fprintf(stream, "(%s) |b - A*x|/(|A|*|x| + |b|) = %E\n", on, sp_norms_ratio(report->norms));
    if (!isnan(report->residual_2norm))
        fprintf(stream, "2-norm of the residual: %E\n", report->residual_2norm);
    if (sp_method_iterates(report->method))
        fprintf(stream, "%s: %E after %d iteration%s\n",
                report->method == SP_METHOD_LSMR ? "backward error" : "relative residual",
                report->backward_error, report->iterations, report->iterations == 1 ? "" : "s");
    else
        fprintf(stream, "backward error: %E after %d refinement step%s\n", report->backward_error,
                report->refinement_steps, report->refinement_steps == 1 ? "" : "s");
}

static void print_timing(FILE *stream, const cli_result *result)
{
    fprintf(stream, "timing %s:", cli_method_names[result->attempt[result->last].report.method]);
    for (int i = 0; i <= result->last; i++) {
        const sp_report *report = &result->attempt[i].report;
        fprintf(stream, "%s %s = %10.6f sec", i ? " ," : "", label(report),
                report->time.analyse + report->time.factor + report->time.solve + report->time.query);
    }
    fputc('\n', stream);
}

/* Ends a line. */
static void print_value(FILE *stream, sp_field field, const double *values, int64_t k)
{
    if (field == SP_COMPLEX)
        fprintf(stream, " = %E%+Ei\n", values[2 * k], values[2 * k + 1]);
    else
        fprintf(stream, " = %E\n", values[k]);
}

static void print_last_entries(FILE *stream, const cli_solution *solution)
{
    const sp_dense *x = cli_solution_leading(solution);
    if (solution->columns.shape.cols > 1)
        fprintf(stream, "the first of %d solutions:\n", solution->columns.shape.cols);
    for (int64_t i = SP_MAX(x->rows - ENTRIES_SHOWN, 0); i < x->rows; i++) {
        fprintf(stream, "x[%" PRId64 "]", i);
        print_value(stream, x->field, x->value, i);
    }
}

/* Of S or of the inverse, as far as A's pattern has it. */
static void print_end_of_diagonal(FILE *stream, const cli_answers *answers, const char *name)
{
    const sp_dense *dense = &answers->dense;
    const sp_matrix *sparse = answers->on_pattern.value ? &answers->on_pattern : NULL;
    sp_idx n = sparse ? sparse->rows : dense->rows;
    for (sp_idx i = SP_MAX(n - ENTRIES_SHOWN, 0); i < n; i++) {
        int64_t at = sparse ? sp_matrix_find(sparse, i, i) : i + (dense->cols > 1 ? (int64_t)i * n : 0);
        if (at < 0)
            continue;
        fprintf(stream, "%s[%d,%d]", name, i, i);
        print_value(stream, sparse ? sparse->field : dense->field, sparse ? sparse->value : dense->value, at);
    }
}

static void print_attempt(FILE *stream, const cli_run *run, int attempt)
{
    const cli_result *result = run->result;
    const sp_report *report = &result->attempt[attempt].report;
    sp_status status = attempt == result->last ? result->status : SP_OK;
    print_analysis(stream, report);
    if (cli_this.is_cluster)
        print_cluster(stream, run);
    sp_idx kept = run->system.kept.count;
    if (kept)
        fprintf(stream, "Schur complement S: %d x %d, with %d of the unknowns eliminated\n", kept, kept,
                result->rows - kept);
    if (run->options->analyse) {
        print_memory_needed(stream, report);
        return;
    }
    if (report->checked || !status || status == SP_INCONSISTENT)
        print_findings(stream, run, attempt);
    if (report->checked && !run->options->schur)
        print_quality(stream, report);
    const char *instead = run->options->schur ? "S" : cli_wants_inverse(run->options) ? "the inverse" : NULL;
    if (instead ? !status : report->checked && !sp_method_iterates(report->method))
        print_forward_error(stream, report, instead ? instead : "x");
}

void cli_print_text(FILE *stream, const cli_run *run)
{
    const cli_result *result = run->result;
    if (!result->was_read)
        return;
    fprintf(stream, "sparse matrix A is %d x %d with %" PRId64 " nonzeros, base=%d\n", result->rows,
            result->cols, result->nnz, run->options->base);
    if (run->options->info && !result->status)
        print_description(stream, result);
    for (int i = 0; i <= result->last && result->attempt[i].report.factor_nnz >= 0; i++)
        print_attempt(stream, run, i);
    if (cli_answers_replace_x(&run->answers)) {
        print_timing(stream, result);
        print_end_of_diagonal(stream, &run->answers, run->options->schur ? "S" : "inverse");
    } else if (cli_run_has_x(run)) {
        print_timing(stream, result);
        print_last_entries(stream, &run->solution);
    }
}
