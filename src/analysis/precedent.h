/* Lets the analysis of one matrix take over the tree of the one before. All that depends on the values is
 * still done, and the tree is taken only if what would decide it is the same. So the analysis, and with it x,
 * is to the bit what it would have been alone. For one thread. */
#pragma once
#include "analysis/analysis.h"

/* Starts zeroed. */
struct sp_precedent {
    bool has_no_sequel; /* so that nothing new need be kept */

    sp_analysis *analysis; /* NULL if there is none; it owns its tree */
    sp_recipe recipe;      /* as it was asked for */
    sp_matrix pattern;     /* of its A, with ~column for a stored zero */
    sp_needs needs;
};

void sp_precedent_forget(sp_precedent *precedent);

/* Does that unless A has the same size. It takes no time, and frees memory early. */
void sp_precedent_forget_unless_like(sp_precedent *precedent, const sp_matrix *a);
