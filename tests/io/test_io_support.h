/* What the tests of reading and writing share. Each program works in a scratch folder of its own. */
#pragma once
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "io/formats/mmio.h"
#include "io/read.h"
#include "io/write.h"

#define BANNER "%%MatrixMarket matrix "
#define GENERAL BANNER "coordinate real general\n"
#define SYMMETRIC BANNER "coordinate real symmetric\n"

static char repository[PATH_MAX], scratch[PATH_MAX];

static inline int enter_scratch(void **state)
{
    (void)state;
    const char *parent = getenv("TMPDIR");
    snprintf(scratch, sizeof scratch, "%s/spsolve-test-XXXXXX", parent ? parent : "/tmp");
    return getcwd(repository, sizeof repository) && mkdtemp(scratch) ? chdir(scratch) : -1;
}

static inline int remove_entry(const char *path, const struct stat *entry, int kind, struct FTW *place)
{
    (void)entry, (void)kind, (void)place;
    return remove(path);
}

static inline int leave_scratch(void **state)
{
    (void)state;
    return chdir(repository) || nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* Returns the path. */
static inline const char *put_text(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
    return path;
}

/* The caller frees the result. */
static inline char *get_text(const char *path)
{
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    char *text = NULL;
    size_t capacity = 0;
    assert_true(getdelim(&text, &capacity, '\0', file) > 0);
    fclose(file);
    return text;
}

static inline void assert_text(const char *path, const char *expected)
{
    char *text = get_text(path);
    assert_string_equal(text, expected);
    free(text);
}

static inline void assert_says(const sp_error *error, const char *words)
{
    if (!strstr(error->message, words))
        fail_msg("\"%s\" lacks \"%s\"", error->message, words);
}

static inline sp_matrix load(const char *path)
{
    sp_matrix a = {0};
    sp_error error = {0};
    if (sp_read_matrix(path, (sp_read_options){0}, &a, &error) != SP_OK)
        fail_msg("%s", error.message);
    return a;
}

/* Writes A, or X if A is NULL. */
static inline sp_status save(const char *path, const sp_matrix *a, const sp_dense *x)
{
    sp_output *output = NULL;
    sp_error error = {0};
    sp_status status = sp_output_open(path, &output, &error);
    if (status == SP_OK)
        status = a ? sp_mm_write_matrix(output, a, &error)
                   : sp_write_dense(output, SP_AS_MTX, (sp_dense_source){.x = *x}, &error);
    if (status == SP_OK)
        status = sp_output_commit(output, &error);
    sp_output_free(output);
    return status;
}

static inline void assert_same_bits(const sp_matrix *a, const sp_matrix *b)
{
    assert_int_equal(a->rows, b->rows);
    assert_int_equal(a->cols, b->cols);
    assert_int_equal(a->field, b->field);
    assert_int_equal(a->known_symmetry, b->known_symmetry);
    assert_memory_equal(a->start, b->start, (a->rows + 1) * sizeof *a->start);
    assert_memory_equal(a->index, b->index, sp_matrix_nnz(a) * sizeof *a->index);
    assert_memory_equal(a->value, b->value, sp_matrix_nnz(a) * sp_field_size(a->field));
}
