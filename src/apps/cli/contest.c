#include "apps/cli/contest.h"

#include <math.h>
#include <string.h>

#include "apps/plot/profile.h"

double cli_run_cost(const cli_run *run)
{
    const cli_attempt *attempt = &run->result->attempt[run->result->last];
    if (run->result->status)
        return NAN;
    return run->options->analyse ? attempt->report.flops : cli_attempt_seconds(attempt);
}

/* A run's cost over the least on its matrix; NaN if it has none. */
static double ratio_of(const cli_batch *batch, size_t input, int choice)
{
    const double *cost = batch->cost + input * (size_t)batch->choices;
    double least = NAN;
    for (int other = 0; other < batch->choices; other++)
        least = fmin(least, cost[other]);
    return cost[choice] == least ? 1 : cost[choice] / least;
}

static cli_label label_of(const cli_batch *batch, int choice)
{
    return cli_job_flags(&batch->options, cli_job_of(&batch->options, NULL, choice));
}

void cli_print_wins(FILE *stream, const cli_batch *batch)
{
    if (batch->choices == 1 || batch->options.info)
        return;
    int width = (int)strlen("choice");
    for (int choice = 0; choice < batch->choices; choice++)
        width = SP_MAX(width, (int)strlen(label_of(batch, choice).text));
    bool by_flops = batch->options.analyse;
    fprintf(stream, "%-*s %7s %12s %8s\n", width, "choice", by_flops ? "counted" : "solved",
            by_flops ? "fewest flops" : "fastest", "vs best");
    for (int choice = 0; choice < batch->choices; choice++) {
        size_t solved = 0, wins = 0;
        double logs = 0;
        for (size_t input = 0; input < batch->inputs.count; input++) {
            double ratio = ratio_of(batch, input, choice);
            solved += !isnan(ratio);
            wins += ratio == 1;
            logs += isnan(ratio) ? 0 : log(ratio);
        }
        char mean[24] = "-";
        if (solved)
            snprintf(mean, sizeof mean, logs < log(1e4) * (double)solved ? "%.2fx" : "%.0ex",
                     exp(logs / (double)solved));
        fprintf(stream, "%-*s %7zu %12zu %8s\n", width, label_of(batch, choice).text, solved, wins, mean);
    }
}

sp_status cli_write_profile(const cli_batch *batch, sp_error *error)
{
    if (!batch->profile || batch->ledger->halted)
        return SP_OK;
    size_t problems = batch->inputs.count;
    cli_label *labels = sp_alloc(batch->choices, sizeof *labels);
    sp_profile_curve *curves = sp_alloc(batch->choices, sizeof *curves);
    double *ratios = sp_alloc((int64_t)batch->jobs, sizeof *ratios);
    sp_status status = labels && curves && ratios ? SP_OK : SP_NOMEM;
    for (int choice = 0; !status && choice < batch->choices; choice++) {
        labels[choice] = label_of(batch, choice);
        curves[choice] = (sp_profile_curve){labels[choice].text, ratios + (size_t)choice * problems};
        for (size_t input = 0; input < problems; input++)
            curves[choice].ratio[input] = ratio_of(batch, input, choice);
    }
    sp_profile profile = {batch->options.analyse ? "flops" : "time", (int)problems, batch->choices, curves};
    if (!status)
        status = sp_profile_write(&profile, batch->profile, error);
    sp_free(labels);
    sp_free(curves);
    sp_free(ratios);
    return status ? status : sp_output_commit(batch->profile, error);
}
