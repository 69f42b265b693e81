/* The record of a run, which JSON gives whole and CSV by columns. */
#include <math.h>

#include "apps/cli/styles.h"
#include "apps/cli/utf8.h"
#include "base/alloc.h"

static void *allocate(size_t bytes)
{
    return sp_alloc(1, bytes);
}

/* Each function here returns NULL when out of memory, which json_pack and json_object_update_new pass on. */

/* A message may quote a path. */
static json_t *text(const char *bytes)
{
    if (!bytes || !*bytes)
        return json_null();
    char *valid = cli_utf8(bytes);
    json_t *string = json_string(valid);
    sp_free(valid);
    return string;
}

static json_t *count_if(bool known, int64_t count)
{
    return known ? json_integer(count) : json_null();
}

/* JSON has no infinity. */
static json_t *real_if(bool known, double value)
{
    return known && isfinite(value) ? json_real(value) : json_null();
}

static json_t *name_if(bool known, const char *name)
{
    return known ? json_string(name) : json_null();
}

static json_t *sign_of(const sp_report *r, sp_field field)
{
    if (!r->has_determinant)
        return json_null();
    return field == SP_COMPLEX ? json_pack("[ff]", r->det_sign[0], r->det_sign[1])
                               : json_integer(lround(r->det_sign[0]));
}

static json_t *list_of(const cli_unknowns *unknowns, int base)
{
    json_t *list = json_array();
    int failed = 0;
    for (sp_idx k = 0; !failed && k < unknowns->count; k++)
        failed = json_array_append_new(list, json_integer(unknowns->index[k] + base));
    if (failed)
        json_decref(list);
    return failed ? NULL : list;
}

/* clang-format off */
static json_t *problem_members(const cli_run *run, sp_status status)
{
    const cli_result *result = run->result;
    return json_pack("{so ss so so so so}",
        "file",    text(run->job.input->path),
        "status",  sp_status_name(status),
        "message", text(status ? result->error.message : NULL),
        "rows",    count_if(result->was_read, result->rows),
        "cols",    count_if(result->was_read, result->cols),
        "nnz",     count_if(result->was_read, result->nnz));
}

static json_t *solver_members(const cli_result *result, const sp_report *r)
{
    bool analysed = r->factor_nnz >= 0;
    sp_backend residual_on = r->residual_on_gpu ? SP_BACKEND_GPU : SP_BACKEND_CPU;
    return json_pack("{so so so so so so si so so so so so so so so sI sI}",
        "method",              name_if(r->method != SP_METHOD_AUTO, cli_method_names[r->method]),
        "ordering",            name_if(r->ordering != SP_ORDER_AUTO, cli_ordering_name(r->ordering)),
        "backend",             name_if(r->backend != SP_BACKEND_AUTO, cli_backend_names[r->backend]),
        "precision",           name_if(analysed, cli_precision_names[r->precision]),
        "fallback",            text(r->fallback),
        "residual_on",         name_if(r->checked, cli_backend_names[residual_on]),
        "threads",             result->threads,
        "factor_nnz",          count_if(analysed, r->factor_nnz),
        "flops",               real_if(analysed, r->flops),
        "host_bytes_needed",   count_if(analysed, r->host_bytes_needed),
        "device_bytes_needed", count_if(analysed, r->device_bytes_needed),
        "residual",            real_if(r->checked, sp_norms_ratio(r->norms)),
        "backward_error",      real_if(r->checked, r->backward_error),
        "forward_error",       real_if(true, r->forward_error),
        "refinement_steps",    count_if(r->checked, r->refinement_steps),
        "peak_host_bytes",     (json_int_t)result->peak_host_bytes,
        "peak_device_bytes",   (json_int_t)r->peak_device_bytes);
}

static json_t *krylov_members(const sp_report *r)
{
    return json_pack("{so sf so so so so so so}",
        "preconditioner", name_if(r->preconditioner != SP_M_AUTO, cli_preconditioner_name(r->preconditioner)),
        "shift",          r->shift,
        "spmv",           name_if(r->format != SP_FORMAT_AUTO, cli_format_names[r->format]),
        "iterations",     count_if(r->iterations >= 0, r->iterations),
        "levels",         count_if(r->levels > 0, r->levels),
        "complexity",     real_if(r->levels > 0, r->complexity),
        "given_up",       name_if(r->given_up_for, cli_preconditioner_name(r->given_up)),
        "given_up_for",   name_if(r->given_up_for, sp_status_name(r->given_up_for)));
}

static json_t *batch_members(const cli_run *run, const sp_report *r)
{
    cli_job job = run->job;
    bool iterates = sp_method_iterates(job.method);
    return json_pack("{so sb s{ss ss so ss ss}}",
        "streamed_bytes",  count_if(r->factor_nnz >= 0, r->streamed_bytes),
        "analysis_reused", r->analysis_reused,
        "asked",
            "method",         cli_method_names[job.method],
            "ordering",       cli_ordering_name(job.ordering),
            "preconditioner", name_if(iterates, cli_preconditioner_names[job.preconditioner]),
            "precision",      cli_precision_names[job.precision],
            "backend",        cli_backend_names[run->options->backend]);
}

static json_t *cluster_members(const cli_run *run, const sp_report *r)
{
    const cli_cluster *c = &run->result->cluster;
    return json_pack("{si so sb si}",
        "ranks",             c->ranks,
        "ordered_by",        name_if(r->factor_nnz >= 0, c->mumps_ordered ? "mumps" : "spsolve"),
        "out_of_core",       run->options->scratch != NULL,
        "workspace_retries", c->retries);
}

static json_t *description_member(const cli_result *result)
{
    const sp_description *d = &result->description;
    return json_pack("{s{sb sb sb sf si si si si si si si si si sI so so ss}}", "description",
        "complex",           result->field == SP_COMPLEX,
        "symmetric",         (int)(d->symmetry & SP_SYMMETRIC),
        "hermitian",         (int)(d->symmetry & SP_HERMITIAN),
        "pattern_symmetry",  d->pattern_symmetry,
        "lower_bandwidth",   d->lower_bandwidth,
        "upper_bandwidth",   d->upper_bandwidth,
        "positive_diagonal", d->positive_diagonal,
        "zero_diagonal",     d->zero_diagonal,
        "dominant_rows",     d->dominant_rows,
        "empty_rows",        d->empty_rows,
        "empty_cols",        d->empty_cols,
        "dense_rows",        d->dense_rows,
        "longest_row",       d->longest_row,
        "stored_zeros",      (json_int_t)d->stored_zeros,
        "min_magnitude",     real_if(true, d->min_magnitude),
        "max_magnitude",     real_if(true, d->max_magnitude),
        "auto_method",       cli_method_names[result->usual_method]);
}

static json_t *time_member(const cli_attempt *attempt)
{
    const sp_report *r = &attempt->report;
    return json_pack("{s{sf sf sf sf sf sf sf sf sf}}", "time",
        "read",    attempt->read,
        "init",    r->time.init,
        "analyse", r->time.analyse,
        "factor",  r->time.factor,
        "solve",   r->time.solve,
        "check",   r->time.check,
        "query",   r->time.query,
        "write",   attempt->write,
        "total",   cli_attempt_seconds(attempt));
}
/* clang-format on */

/* Those that are present only where they apply. Nonzero when out of memory. */
static int add_findings(json_t *record, const cli_run *run, int attempt)
{
    const sp_report *r = &run->result->attempt[attempt].report;
    int failed = 0;
    if (r->rank >= 0)
        failed |= json_object_set_new(record, "rank", json_integer(r->rank));
    if (run->dropped[attempt].index)
        failed |= json_object_set_new(record, "dropped_columns",
                                      list_of(&run->dropped[attempt], run->options->base));
    if (!isnan(r->residual_2norm))
        failed |= json_object_set_new(record, "residual_2norm", real_if(true, r->residual_2norm));
    if (r->has_inertia)
        failed |= json_object_set_new(record, "inertia",
                                      json_pack("[iii]", r->inertia[0], r->inertia[1], r->inertia[2]));
    if (!isnan(r->cond))
        failed |= json_object_set_new(record, "cond", real_if(true, r->cond));
    if (run->options->logdet) {
        failed |= json_object_set_new(record, "logdet", real_if(r->has_determinant, r->logdet));
        failed |= json_object_set_new(record, "det_sign", sign_of(r, run->result->field));
    }
    if (run->options->singular) {
        failed |= json_object_set_new(record, "nullity", count_if(r->has_nullity, r->nullity));
        failed |=
            json_object_set_new(record, "inconsistency",
                                real_if(cli_knows_inconsistency(run->result, attempt), r->inconsistency));
    }
    return failed;
}

static int add_paths(json_t *record, const cli_result *result)
{
    static const int kinds[] = {CLI_OUT, CLI_NULLSPACE, CLI_FACTORS};
    int failed = 0;
    for (const int *kind = kinds; kind < kinds + SP_COUNT(kinds); kind++)
        if (result->path[*kind][0])
            failed |= json_object_set_new(record, cli_output_flag(*kind), text(result->path[*kind]));
    return failed;
}

json_t *cli_record(const cli_run *run, int attempt)
{
    const cli_result *result = run->result;
    const sp_report *r = &result->attempt[attempt].report;
    sp_status status = attempt == result->last ? result->status : SP_OK;
    json_set_alloc_funcs(allocate, sp_free);
    json_t *record = problem_members(run, status);
    int failed = json_object_update_new(record, solver_members(result, r));
    if (sp_method_iterates(r->method))
        failed |= json_object_update_new(record, krylov_members(r));
    if (cli_this.is_cluster)
        failed |= json_object_update_new(record, cluster_members(run, r));
    else
        failed |= json_object_update_new(record, batch_members(run, r));
    failed |= add_findings(record, run, attempt);
    if (run->options->info && !status)
        failed |= json_object_update_new(record, description_member(result));
    if (attempt == result->last && (!status || result->is_salvaged))
        failed |= add_paths(record, result);
    failed |= json_object_update_new(record, time_member(&result->attempt[attempt]));
    if (failed)
        json_decref(record);
    return failed ? NULL : record;
}

sp_status cli_print_json(FILE *stream, const json_t *record)
{
    char *line = json_dumps(record, JSON_COMPACT);
    if (!line)
        return SP_NOMEM;
    fprintf(stream, "%s\n", line);
    sp_free(line);
    return SP_OK;
}
