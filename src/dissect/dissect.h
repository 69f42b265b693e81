/* Multilevel nested dissection, on all threads. docs/ordering.md describes the method. */
#pragma once
#include "sparse/graph.h"

/* Writes order[p], the vertex to eliminate p-th: the same on every run and for any number of threads.
 * Takes O(edges log n) for graphs with small separators. Fails only with SP_NOMEM.
 * Unless `declined` is NULL, a graph whose first separator is large is left unordered, and *declined says so.
 */
sp_status sp_dissect(const sp_graph *graph, sp_idx *order, bool *declined);
