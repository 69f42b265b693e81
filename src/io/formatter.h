/* Turns the entries of a matrix into text, on all threads. */
#pragma once
#include "base/types.h"
#include "io/number.h"
#include "io/output.h"

/* Formats entries first .. end - 1, each as at most four numbers, and returns the end of the text. */
typedef char *sp_formatter(const void *matrix, int64_t first, int64_t end, char *to);

/* Threads format blocks side by side, and take turns to write them in order. */
sp_status sp_write_entries(sp_output *output, sp_formatter *format, const void *matrix, int64_t count,
                           sp_error *error);

/* Value k as it ends a line of Matrix Market. */
char *sp_format_entry(char *to, sp_field field, const double *values, int64_t k);
