/* A front's record, seen in the scalar type of a numeric source. Private to this folder. */
#pragma once
#include "dense/front.h"
#include "dense/householder.h"
#include "direct/fronts/record.h"

/* The reflections of a QR front, as a list. */
typedef struct panel {
    struct panel *previous, *next;
    reflections q;
} panel;

/* Once the front is factored, `origin` is inverted: it tells where each slot went. */
static inline dense_front view_front(const sp_fronts *fronts, sp_idx f)
{
    const sp_system *system = fronts->system;
    const front_record *record = &fronts->record[f];
    sp_idx cols = record->summed;
    sp_idx rows = cols + sp_tree_contribution(system->tree, f);
    int64_t size = sp_strips_size(rows, cols);
    int last = sp_kind_sides(system->kind) - 1;
    scalar *values = record->factor;
    dense_front front = {.kind = system->kind,
                         .side = {{values, rows, cols}, {values + last * size, rows, cols}},
                         .threshold = system->threshold,
                         .zero_pivot = -1,
                         .scratch = fronts->scratch,
                         .progress = system->progress};
    values += (last + 1) * size;
    if (sp_kind_is_ldl(system->kind)) {
        front.d = (block_diagonal){values, values + cols};
        values += 2 * (int64_t)cols;
    }
    if (sp_kind_pivots(system->kind)) {
        front.origin[0] = (sp_idx *)values;
        front.origin[1] = front.origin[0] + last * (int64_t)cols;
    }
    return front;
}

static inline trapezoid update_of(const sp_fronts *fronts, sp_idx f, int side)
{
    const front_record *record = &fronts->record[f];
    sp_idx rows = delayed_by(record) + sp_tree_contribution(fronts->system->tree, f);
    sp_idx cols = delayed_by(record) + record->updated;
    return (trapezoid){side ? (scalar *)record->update + sp_strips_size(rows, cols) : record->update, rows,
                       cols};
}

/* Assembles the front's columns from `first` to the end of `target`, whose sides begin at its row and column
 * `shift`. From column 0, it also clears them and loads the matrix's entries. */
void TYPED(sp_assemble_front)(const sp_fronts *fronts, sp_idx f, const trapezoid *target, sp_idx shift,
                              sp_idx first);
