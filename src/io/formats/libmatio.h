/* matio, which reads MATLAB's files. With HDF5 it brings three dozen libraries along, which would slow the
 * start of every run, so it is loaded on first use. For one thread at a time. */
#pragma once
#include <matio.h>

#include "base/status.h"

/* clang-format off */
#define SP_MATIO_CALLS(EACH)                                                                                 \
    EACH(LogInitFunc) EACH(Open) EACH(VarReadNextInfo) EACH(VarReadDataAll) EACH(VarFree)                    \
    EACH(VarGetNumberOfFields) EACH(VarGetStructFieldByIndex) EACH(VarGetStructFieldnames)
/* clang-format on */
#define SP_MATIO_DECLARE(name) __typeof__(Mat_##name) *(name);

typedef struct {
    SP_MATIO_CALLS(SP_MATIO_DECLARE)
    char complaint[200]; /* the first error that it has logged since this was cleared */
} sp_matio;

/* NULL, with a message for SP_SYSTEM_ERROR, if it is not installed. */
sp_matio *sp_matio_load(sp_error *error);
