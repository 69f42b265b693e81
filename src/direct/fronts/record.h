/* What the factorization keeps of each front. Private to this folder. */
#pragma once
#include "analysis/symbolic/walk.h"
#include "direct/fronts/fan_in.h"
#include "direct/fronts/fronts.h"
#include "direct/fronts/pool.h"

enum { MAX_BLOCK_WIDTH = 32 };

/* A front's rows are the pivots that its children delayed, child by child, then the tree's slots. */
typedef struct {
    void *factor;   /* each side's trapezoid; then D for LDL; then each side's order of pivots */
    void *update;   /* borrowed until the parent has added it in */
    int64_t vector; /* where its rows begin in the solves' work space */
    sp_idx summed;  /* fully summed columns, the delayed ones included */
    sp_idx eliminated;
    sp_idx before;    /* pivots that the fronts before it have eliminated */
    sp_idx updated;   /* the columns of its update, beside the delayed ones */
    sp_idx handed_at; /* where its delayed pivots, or QR's update rows, begin among the parent's */
    bool permuted;
} front_record;

/* In QR a front has rows of its own: its lines, then its children's update rows, sorted into a staircase. */
typedef struct {
    struct panel *first_panel, *last_panel;
    sp_idx *place; /* [rows] where the sort put each */
    sp_idx rows;
    sp_idx final_rows;  /* of R */
    sp_idx update_rows; /* those that follow, and go to the parent */
} qr_record;

struct sp_fronts {
    const sp_system *system;
    sp_walk walk;
    sp_walk_state walking; /* of the factorization */
    sp_fan_in fan_in;
    sp_pool *pool;
    front_record *record;
    qr_record *qr;
    void *scratch;       /* see dense_front */
    int64_t vector_rows; /* of the solves' work space */
    sp_idx block_width;  /* right-hand sides in one pass */

    /* The first front in postorder that failed; nfronts while none has. */
    sp_idx failed_front, failed_position;
    sp_status status;
    bool has_numbers;
};

static inline sp_idx delayed_by(const front_record *record)
{
    return record->summed - record->eliminated;
}

static inline sp_idx rows_of(const sp_fronts *fronts, sp_idx f)
{
    return fronts->record[f].summed + sp_tree_contribution(fronts->system->tree, f);
}

/* Whether a front holds a Schur complement. Accepts -1. */
static inline bool is_kept(const sp_tree *tree, sp_idx f)
{
    return tree->kept > 0 && f == tree->nfronts - 1;
}

/* The bytes of front_record.factor and of front_record.update. */
static inline int64_t factor_bytes(const sp_system *system, sp_idx rows, sp_idx summed)
{
    int sides = sp_kind_sides(system->kind);
    int64_t values =
        sides * sp_strips_size(rows, summed) + (sp_kind_is_ldl(system->kind) ? 2 * (int64_t)summed : 0);
    int64_t indices = sp_kind_pivots(system->kind) ? sides * (int64_t)summed : 0;
    return values * sp_system_scalar_size(system) + indices * (int64_t)sizeof(sp_idx);
}

static inline int64_t update_bytes(const sp_system *system, sp_idx rows, sp_idx cols)
{
    return sp_kind_sides(system->kind) * sp_strips_size(rows, cols) * sp_system_scalar_size(system);
}

/* QR's update is an upper trapezoid packed by columns. This many entries precede column j. */
static inline int64_t packed_size(sp_idx rows, sp_idx j)
{
    int64_t square = SP_MIN(rows, j);
    return square * (square + 1) / 2 + (j - square) * rows;
}

/* Wide panels make products efficient, and narrow ones follow a small front's staircase closely. */
static inline sp_idx qr_panel_width(sp_idx cols)
{
    return cols > 1000 ? 64 : cols > 150 ? 32 : cols > 40 ? 16 : 8;
}

/* Sets stair[j] to the number of rows that begin before column j of a QR front; returns the total. */
sp_idx sp_staircase(const sp_system *system, const qr_record *qr, sp_idx f, sp_idx *stair);

/* Forgets any numbers, and keeps their memory. Fails only with SP_NOMEM. */
sp_status sp_fronts_clear(sp_fronts *fronts);

/* Sets the solves' work space out, once every front is factored. */
void sp_fronts_place_vectors(sp_fronts *fronts);

/* Factor one front whose children are done. */
SP_TYPED(sp_status, sp_eliminate_front, sp_fronts *fronts, sp_idx f, sp_idx *failed);
SP_TYPED(sp_status, sp_reflect_front, sp_fronts *fronts, sp_idx f);
