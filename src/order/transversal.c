/* A maximum transversal by breadth-first search from all unmatched rows at once. Their trees are disjoint, so
 * one pass over the entries finds many paths, and few passes are needed. Small entries are admitted only when
 * the larger ones lead no further. */
#include "base/alloc.h"
#include "order/assignment.h"

static const int64_t COST_LIMITS[] = {5 * SP_LOG_ONE_BIT, 20 * SP_LOG_ONE_BIT, SP_FAR};

typedef struct {
    sp_idx row, root;
} visit;

/* Each column is marked with the row that reached it. */
static void augment(const sp_assignment *work, sp_idx col)
{
    while (col >= 0) {
        sp_idx row = work->cols[col].mark, released = work->col_of_row[row];
        sp_assign(work, row, col);
        col = released;
    }
}

/* Returns the number of rows that one pass matches. */
static sp_idx grow_forest(const sp_assignment *work, int64_t limit, visit *queue, bool *is_reached)
{
    const sp_matrix *a = work->a;
    sp_idx tail = 0, matched = 0;
    for (sp_idx i = 0; i < a->rows; i++) {
        is_reached[i] = false;
        if (work->col_of_row[i] < 0)
            queue[tail++] = (visit){i, i};
    }
    for (sp_idx head = 0; head < tail; head++) {
        visit own = queue[head];
        int64_t most = limit == SP_FAR ? SP_FAR : sp_least_cost(work, own.row) + limit;
        for (int64_t k = a->start[own.row]; k < a->start[own.row + 1] && work->col_of_row[own.root] < 0;
             k++) {
            sp_idx col = a->index[k];
            if (is_reached[col] || sp_cost(work, k) >= most)
                continue;
            is_reached[col] = true;
            work->cols[col].mark = own.row;
            if (work->cols[col].row >= 0) {
                queue[tail++] = (visit){work->cols[col].row, own.root};
            } else {
                augment(work, col);
                matched++;
            }
        }
    }
    return matched;
}

sp_status sp_assign_by_breadth(const sp_assignment *work, sp_idx *unmatched)
{
    sp_idx n = work->a->rows;
    visit *queue = sp_alloc(n, sizeof *queue);
    bool *is_reached = sp_alloc(n, sizeof *is_reached);
    sp_status status = queue && is_reached ? SP_OK : SP_NOMEM;
    for (size_t level = 0; !status && level < SP_COUNT(COST_LIMITS); level++)
        while (grow_forest(work, COST_LIMITS[level], queue, is_reached) > 0)
            continue;
    for (sp_idx i = 0; !status && i < n; i++)
        if (work->col_of_row[i] < 0) {
            *unmatched = i;
            status = SP_SINGULAR;
        }
    sp_free(queue);
    sp_free(is_reached);
    return status;
}
