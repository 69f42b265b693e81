/* A caller's sparse matrix as compressed rows, and the way from its values to theirs. */
#pragma once
#include "api/block.h"
#include "sparse/origins.h"

typedef struct {
    sp_matrix matrix; /* without values */
    sp_origins origins;
    int64_t given; /* how many values the caller has */
    int base;
    bool is_borrowed; /* the matrix's `index` is the caller's own array */
    const char *name;
} api_pattern;

/* Checks all but the values. Under `may_borrow`, *out must not outlive the call. Free it whatever the result.
 */
sp_status api_pattern_read(api_call *call, const spsolve_sparse *a, const char *name, bool may_borrow,
                           api_pattern *out);
void api_pattern_free(api_pattern *pattern); /* accepts a zeroed value */

/* The members that describe a layout, apart from its sizes and arrays. */
sp_status api_check_layout(api_call *call, const spsolve_sparse *a, const char *name);

/* A block of so many columns of values; or those of the matrix that was read. */
sp_status api_values(api_call *call, const api_pattern *pattern, const spsolve_input *values, int64_t cols,
                     api_block *out);
sp_status api_own_values(api_call *call, const api_pattern *pattern, const spsolve_sparse *a, api_block *out);

/* Sets `values`, on the host, from one column of the caller's. Refuses any that are not finite, and names
 * them. */
sp_status api_take_values(api_call *call, const api_pattern *pattern, api_block given, api_room *room,
                          void *values);
/* The same into a new array, which the caller frees whatever the result. */
sp_status api_copy_values(api_call *call, const api_pattern *pattern, api_block given, void **values);

/* The way back: gives each of the caller's values that of its entry, or zero if it has none. */
void api_give_values(const api_pattern *pattern, const void *values, void *given);

/* Reads the pattern and the values, for a matrix that owns its arrays. On failure *out is untouched. */
sp_status api_read_matrix(api_call *call, const spsolve_sparse *a, const char *name, sp_matrix *out);
