/* The forms in which a run is reported, whether or not it succeeded. The caller checks the stream. */
#pragma once
#include <jansson.h>

#include "apps/cli/run.h"

enum { CLI_LINE_WIDTH = 80 }; /* of a batch's table and summary */

/* The report of a single run. */
void cli_print_text(FILE *stream, const cli_run *run);
const char *cli_symmetry_name(const cli_result *a); /* such as "Hermitian" or "tall" */

/* The rows of a batch, one for each attempt. name_width is that of the longest name. */
int cli_table_name_width(const cli_inputs *inputs);
void cli_print_table_header(FILE *stream, const cli_options *options, int name_width);
void cli_print_table_row(FILE *stream, const cli_run *run, int attempt, int name_width);

/* All that is known of one attempt; NULL when out of memory. Its printers return SP_OK or SP_NOMEM. */
json_t *cli_record(const cli_run *run, int attempt);
sp_status cli_print_json(FILE *stream, const json_t *record);
void cli_print_csv_header(FILE *stream, const cli_options *options);
sp_status cli_print_csv(FILE *stream, const cli_options *options, const json_t *record);
