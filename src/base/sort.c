#include "base/sort.h"

#include "base/simd.h"

static inline void insert_with_gap(sp_idx *list, int64_t count, int64_t gap)
{
    for (int64_t i = gap; i < count; i++) {
        sp_idx item = list[i];
        int64_t to = i;
        for (; to >= gap && list[to - gap] > item; to -= gap)
            list[to] = list[to - gap];
        list[to] = item;
    }
}

enum { VECTOR = 8, MOST_RANKED = 128 };

/* Counting the smaller items takes more comparisons than any other sort, but no branch that can be
 * mispredicted. */
SP_VECTORIZED static void sort_by_rank(sp_idx *list, int count)
{
    sp_idx copy[MOST_RANKED + VECTOR];
    for (int i = 0; i < count; i++)
        copy[i] = list[i];
    for (int i = 0; i < VECTOR; i++)
        copy[count + i] = SP_IDX_MAX;
    for (int first = 0; first < count; first += VECTOR) {
        int rank[VECTOR] = {0};
        for (int j = 0; j < count; j++)
#pragma omp simd
            for (int i = 0; i < VECTOR; i++)
                rank[i] += copy[j] < copy[first + i];
        for (int i = 0; i < SP_MIN(VECTOR, count - first); i++)
            list[rank[i]] = copy[first + i];
    }
}

void sp_sort_indices(sp_idx *list, int64_t count)
{
    if (count > VECTOR / 2 && count <= MOST_RANKED) {
        sort_by_rank(list, (int)count);
        return;
    }
    /* Shell's sort, which for short lists is plain insertion. */
    for (int64_t gap = count / 4; gap > 4; gap = gap * 3 / 8)
        insert_with_gap(list, count, gap | 1);
    insert_with_gap(list, count, 1);
}
