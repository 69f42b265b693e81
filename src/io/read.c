#include "io/read.h"

#include <dirent.h>
#include <stdio.h>

#include "io/formats/hb.h"
#include "io/formats/mmio.h"
#include "io/names.h"

static sp_status parse_either(sp_reader *in, sp_matrix *out)
{
    return (sp_hb_recognise(in) ? sp_hb_read_matrix : sp_mm_read_matrix)(in, out);
}

static sp_status parse_matrix(const sp_text *text, sp_read_options options, sp_matrix *out, sp_error *error)
{
    sp_reader in = sp_reader_open(text, options.zero_based, SP_ANY_ROWS, error);
    sp_matrix a = {0};
    sp_status status = parse_either(&in, &a);
    sp_reader_close(&in);
    status = sp_text_confirm(text, status, error);
    if (status == SP_OK)
        *out = a;
    else
        sp_matrix_free(&a);
    return status;
}

/* Hands b over if the parse has succeeded and stands, and frees it otherwise. */
static sp_status confirm_rhs(const sp_text *text, sp_status status, sp_rhs *b, sp_rhs *out, sp_error *error)
{
    status = sp_text_confirm(text, status, error);
    if (status == SP_OK)
        *out = *b;
    else
        sp_rhs_free(b);
    return status;
}

static sp_status parse_rhs(const sp_text *text, sp_read_options options, sp_idx rows, sp_rhs *out,
                           sp_error *error)
{
    sp_reader in = sp_reader_open(text, options.zero_based, rows, error);
    sp_rhs b = {0};
    sp_status status = SP_OK;
    if (!sp_hb_recognise(&in) && sp_mm_is_general_array(&in))
        status = sp_mm_read_array(&in, &b);
    else if ((status = parse_either(&in, &b.sparse)) == SP_OK)
        b = sp_rhs_of_sparse(b.sparse);
    sp_reader_close(&in);
    return confirm_rhs(text, status, &b, out, error);
}

sp_status sp_read_matrix(const char *path, sp_read_options options, sp_matrix *out, sp_error *error)
{
    sp_text text;
    sp_status status = sp_text_load(path, options.memory_limit, options.mappings, &text, NULL, error);
    if (status == SP_OK)
        status = parse_matrix(&text, options, out, error);
    sp_text_free(&text);
    return status;
}

sp_status sp_read_rhs(const char *path, sp_read_options options, sp_idx rows, sp_rhs *out, sp_error *error)
{
    sp_text text;
    sp_status status = sp_text_load(path, options.memory_limit, options.mappings, &text, NULL, error);
    if (status == SP_OK)
        status = parse_rhs(&text, options, rows, out, error);
    sp_text_free(&text);
    return status;
}

bool sp_find_rhs_beside(const char *matrix, char found[PATH_MAX])
{
    char folder_path[PATH_MAX], path[PATH_MAX];
    int length = (int)(sp_last_name(matrix) - matrix);
    snprintf(folder_path, sizeof folder_path, "%.*s.", length, matrix);
    found[0] = '\0';
    DIR *folder = opendir(folder_path);
    if (!folder)
        return false;
    for (struct dirent *entry; (entry = readdir(folder));) {
        snprintf(path, sizeof path, "%.*s%s", length, matrix, entry->d_name);
        if (sp_names_rhs_of(path, matrix) && (!found[0] || strcmp(path, found) < 0))
            memcpy(found, path, sizeof path);
    }
    closedir(folder);
    return found[0];
}

static sp_status refuse_unbundled(const char *name, sp_error *error)
{
    return sp_fail(error, SP_UNREADABLE,
                   "%s: no right-hand side comes with this matrix, in its file or as NAME_b beside it", name);
}

sp_status sp_read_rhs_beside(const char *matrix, sp_read_options options, sp_idx rows, sp_rhs *out,
                             sp_error *error)
{
    char path[PATH_MAX];
    return sp_find_rhs_beside(matrix, path) ? sp_read_rhs(path, options, rows, out, error)
                                            : refuse_unbundled(matrix, error);
}

static sp_status read_bundled(const char *path, const sp_text *text, const sp_text *member,
                              sp_read_options options, sp_idx rows, sp_rhs *b, sp_error *error)
{
    sp_reader in = sp_reader_open(text, options.zero_based, rows, error);
    sp_status status = SP_OK;
    if (sp_hb_recognise(&in) && sp_hb_has_rhs(&in))
        status = sp_hb_read_rhs(&in, b);
    else if (member->bytes)
        status = parse_rhs(member, options, rows, b, error);
    else if (!text->is_member && strcmp(path, "-") != 0)
        status = sp_read_rhs_beside(path, options, rows, b, error);
    else
        status = refuse_unbundled(text->name, error);
    sp_reader_close(&in);
    return status;
}

sp_status sp_read_bundle(const char *path, sp_read_options options, bool transposed, sp_matrix *a, sp_rhs *b,
                         sp_error *error)
{
    sp_text text, member;
    sp_status status = sp_text_load(path, options.memory_limit, options.mappings, &text, &member, error);
    if (status == SP_OK)
        status = parse_matrix(&text, options, a, error);
    if (status == SP_OK) {
        sp_rhs found = {0};
        status = read_bundled(path, &text, &member, options, transposed ? a->cols : a->rows, &found, error);
        status = confirm_rhs(&text, status, &found, b, error);
    }
    sp_text_free(&member);
    sp_text_free(&text);
    return status;
}
