/* Which unknowns belong to one node of a mesh, and the modes that follow from that. */
#pragma once
#include "iterative/coarsen/coarsen.h"

typedef struct {
    int size;       /* unknowns of a node */
    bool by_field;  /* they are numbered field after field, rather than node after node */
    bool is_ragged; /* some nodes have fewer, as where a support fixes one direction */
} sp_nodes;

/* Judges by a sample of rows. `size` is 0 unless it is known. */
sp_nodes sp_find_nodes(const sp_matrix *a, int size);

/* Whether a row has nearly the pattern of the row before it, and so belongs to the same node. */
bool sp_continues_node(const sp_matrix *a, sp_idx row);

/* For ragged nodes: the transfers that pad each to the full size. The coarse modes are the same vectors, or
 * for a single one, its part in each field. Fails only with SP_NOMEM. */
SP_TYPED(sp_status, sp_transfers_padding, const sp_matrix *a, int size, const sp_modes *modes,
         sp_transfers *out);

/* Whether a constant is nearly a null vector, in most rows of a sample. */
bool sp_constant_is_smooth(const sp_matrix *a);

/* The unknown of one field at a node. */
static inline sp_idx sp_unknown_of(sp_nodes nodes, sp_idx rows, sp_idx node, int field)
{
    return nodes.by_field ? field * (rows / nodes.size) + node : node * nodes.size + field;
}

typedef struct {
    sp_idx rows;
    int node_size;
    const sp_dense *coords, *given; /* at most one; as sp_krylov_options describes them */
    const sp_idx *order;            /* the unknown at each place, or NULL */
    const double *scale;            /* by which the unknowns' columns were multiplied, or NULL */
} sp_mode_source;

/* The given modes; or else a constant for each field, and with coordinates the rigid turns too. Those act on
 * a node's first two or three unknowns, and on any that follow as angles. Fails only with SP_NOMEM. */
SP_TYPED(sp_status, sp_modes_form, const sp_mode_source *source, sp_modes *out);
