/* Looks into a file that a folder holds, where its name does not tell whether it is a matrix. */
#pragma once
#include "apps/cli/options.h"

/* As sp_file_holds_matrix. */
bool cli_probe_for_matrix(const char *path, const cli_options *options);
