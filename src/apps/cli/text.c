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

static void print_analysis(FILE *stream, const sp_report *report)
{
    fprintf(stream, "method %s, ordering %s, on the %s\n", cli_method_names[report->method],
            cli_ordering_names[report->ordering], label(report));
    if (report->precision != SP_DOUBLE)
        fprintf(stream, "precision: %s\n", cli_precision_names[report->precision]);
    if (!sp_method_iterates(report->method)) {
        fprintf(stream, "factor: %" PRId64 " entries, %.3g flops\n", report->factor_nnz, report->flops);
        return;
    }
    fprintf(stream, "preconditioner %s: %" PRId64 " entries\n",
            cli_preconditioner_name(report->preconditioner), report->factor_nnz);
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

static void print_errors(FILE *stream, const sp_report *report)
{
    fprintf(stream, "backward error: %E after %d refinement step%s\n", report->backward_error,
            report->refinement_steps, report->refinement_steps == 1 ? "" : "s");
    int digits = sp_right_digits(report->forward_error);
    if (isfinite(report->forward_error))
        fprintf(stream, "forward error: %E, so x is right to %d digit%s\n", report->forward_error, digits,
                digits == 1 ? "" : "s");
    else
        fputs("forward error: unknown, so no digit of x is sure\n", stream);
}

static void print_quality(FILE *stream, const sp_report *report)
{
    const char *on = label(report);
    if (report->rank >= 0)
        fprintf(stream, "rank: %d\n", report->rank);
    if (report->has_inertia)
        fprintf(stream, "inertia: %d positive, %d negative, %d zero\n", report->inertia[0],
                report->inertia[1], report->inertia[2]);
    if (!isnan(report->cond))
        fprintf(stream, "condition number, 1-norm estimate: %E\n", report->cond);
    fprintf(stream, "(%s) |b - A*x| = %E\n", on, report->norms.r);
    fprintf(stream, "(%s) |A| = %E\n", on, report->norms.a);
    fprintf(stream, "(%s) |x| = %E\n", on, report->norms.x);
    fprintf(stream, "(%s) |b| = %E\n", on, report->norms.b);
    fprintf(stream, "(%s) |b - A*x|/(|A|*|x| + |b|) = %E\n", on, sp_norms_ratio(report->norms));
    if (sp_method_iterates(report->method))
        fprintf(stream, "relative residual: %E after %d iteration%s\n", report->backward_error,
                report->iterations, report->iterations == 1 ? "" : "s");
    else
        print_errors(stream, report);
}

static void print_timing(FILE *stream, const cli_result *result)
{
    fprintf(stream, "timing %s:", cli_method_names[result->attempt[result->last].report.method]);
    for (int i = 0; i <= result->last; i++) {
        const sp_report *report = &result->attempt[i].report;
        fprintf(stream, "%s %s = %10.6f sec", i ? " ," : "", label(report),
                report->time.analyse + report->time.factor + report->time.solve);
    }
    fputc('\n', stream);
}

static void print_last_entries(FILE *stream, const cli_solution *solution)
{
    const sp_dense *x = cli_solution_leading(solution);
    const double *value = x->value;
    if (solution->columns.shape.cols > 1)
        fprintf(stream, "the first of %d solutions:\n", solution->columns.shape.cols);
    for (int64_t i = SP_MAX(x->rows - ENTRIES_SHOWN, 0); i < x->rows; i++)
        if (x->field == SP_COMPLEX)
            fprintf(stream, "x[%" PRId64 "] = %E%+Ei\n", i, value[2 * i], value[2 * i + 1]);
        else
            fprintf(stream, "x[%" PRId64 "] = %E\n", i, value[i]);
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
    for (int i = 0; i <= result->last && result->attempt[i].report.factor_nnz >= 0; i++) {
        const sp_report *report = &result->attempt[i].report;
        print_analysis(stream, report);
        if (cli_this.is_cluster)
            print_cluster(stream, run);
        if (run->options->analyse)
            print_memory_needed(stream, report);
        if (report->checked)
            print_quality(stream, report);
    }
    if (cli_run_has_x(run)) {
        print_timing(stream, result);
        print_last_entries(stream, &run->solution);
    }
}
