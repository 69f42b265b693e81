/* Which of a file's variables is the one that a reader seeks; docs/formats.md gives the rules. */
#pragma once
#include "io/reader.h"

typedef struct {
    char name[SP_VARIABLE_NAME_BYTES];
    int64_t rows, cols;
    bool is_sparse;
    const char *obstacle; /* why it cannot be read, as a constant string; or NULL */
} sp_variable;

#define SP_NO_MATRIX "it is no array of numbers in one or two dimensions"

/* Starts with only `in` set. */
typedef struct {
    sp_reader *in;
    sp_variable best;
    int claim;                /* of that one */
    int64_t offers, ties;     /* all, and those with the same claim */
    char all[120], tied[120]; /* their names, as far as they fit */
} sp_choice;

/* Returns whether the variable is now the best. One that cannot be read is offered too, lest another be taken
 * in its place. Its size is 0 if it is no matrix or vector. */
bool sp_choice_offer(sp_choice *choice, sp_variable variable);

/* SP_OK if the best is to be read, and later messages then name it. SP_CANCELLED if there is a matrix, but
 * the reader only looks. SP_INVALID_INPUT if it cannot be read, or there are several, or none: that sets the
 * reader's `found_none`.
 */
sp_status sp_choice_settle(const sp_choice *choice);
