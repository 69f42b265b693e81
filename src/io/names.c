#include "io/names.h"

#include <fnmatch.h>
#include <string.h>

bool sp_name_matches(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

const char *sp_last_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}

size_t sp_stem_length(const char *path)
{
    const char *dot = strchr(sp_last_name(path), '.');
    while (dot && !sp_name_matches(SP_EXTENSIONS, dot))
        dot = strchr(dot + 1, '.');
    return dot ? (size_t)(dot - path) : strlen(path);
}

size_t sp_name_length(const char *path)
{
    return sp_name_matches("*" SP_GENERIC_EXTENSIONS, path) ? strlen(path) : sp_stem_length(path);
}

bool sp_names_matrix(const char *path)
{
    return sp_name_matches(SP_MATRIX_EXTENSIONS, path + sp_stem_length(path));
}

bool sp_name_ends_as_rhs(const char *path)
{
    size_t stem = sp_stem_length(path);
    return stem >= 2 && path[stem] && strncmp(path + stem - 2, "_b", 2) == 0;
}

bool sp_names_rhs_of(const char *path, const char *matrix)
{
    if (!sp_name_ends_as_rhs(path))
        return false;
    size_t stem = sp_stem_length(path) - 2;
    return strncmp(path, matrix, stem) == 0 &&
           (stem == sp_stem_length(matrix) || stem == sp_name_length(matrix));
}
