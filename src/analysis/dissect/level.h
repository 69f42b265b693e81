/* Weighted graphs, and the steps that make smaller ones from them. Private to this folder. The builders run
 * on all threads, fail only with SP_NOMEM, and leave their result fit to be freed. */
#pragma once
#include "sparse/graph.h"

/* Vertices are clustered within runs of this many, side by side. */
enum { SP_CHUNK = 1 << 15 };

typedef struct {
    sp_graph graph; /* with weights; a coarse level's edges have them too */
    sp_idx *up;     /* [n] each vertex's cluster in the next level */
} sp_level;

void sp_level_free(sp_level *level); /* accepts a zeroed value */

/* Fills fine->up with compact clusters of about `size` vertices, and sets *count to their number. */
sp_status sp_cluster(const sp_level *fine, int size, sp_idx *count);

/* The graph to dissect, numbered so that neighbours lie close. map[v] becomes v's vertex in it, or the reason
 * why it has none. A core may share the graph's arrays, so it has a way of its own to be freed. */
enum { SP_DENSE = -1, SP_DOMINATED = -2 };
sp_status sp_core_build(const sp_graph *graph, int64_t dense, bool with_dominated, sp_idx *map,
                        sp_level *out);
void sp_core_free(const sp_graph *graph, sp_level *core);

/* Numbers the vertices patch by patch. */
sp_status sp_number_by_patches(const sp_graph *graph, sp_idx *number);

/* The coarse levels over some of the finest level's vertices, the coarsest last. */
enum { SP_MAX_LEVELS = 20 };
typedef struct {
    int count;
    sp_level level[SP_MAX_LEVELS];
} sp_multilevel;

/* Over all of them; fills finest->up. */
sp_status sp_multilevel_build(const sp_level *finest, sp_multilevel *out);

/* The part of a hierarchy that lies over the listed vertices, whose `up` is renumbered. Serial. */
sp_status sp_multilevel_restrict(const sp_multilevel *whole, const sp_level *finest, const sp_idx *vertices,
                                 sp_idx count, sp_multilevel *out);
void sp_multilevel_free(sp_multilevel *hierarchy);
