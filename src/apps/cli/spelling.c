#include "apps/cli/spelling.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/types.h"

enum { LONGEST = 32 }; /* well beyond any word of ours, so the rest cannot make a match */

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Damerau's distance: how many letters are wrong, missing, extra, or exchanged with a neighbour. */
static int edit_distance(const char *a, const char *b)
{
    int a_length = (int)strnlen(a, LONGEST), b_length = (int)strnlen(b, LONGEST);
    int cost[LONGEST + 1][LONGEST + 1];
    for (int i = 0; i <= a_length; i++)
        for (int j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            int with_gap = SP_MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            cost[i][j] = SP_MIN(with_gap, cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
                cost[i][j] = SP_MIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    return cost[a_length][b_length];
}

/* A word is near if it has one slip, or two in a longer one that starts well; or if it is how the other
 * begins or ends, as in tolerance and tol, or amd and symamd. Too little is left of a word of under three
 * letters. */
bool cli_spelling_offer(cli_spelling *search, const char *word)
{
    size_t typed = strlen(search->typed), length = strlen(word), shorter = SP_MIN(typed, length);
    int distance = edit_distance(search->typed, word);
    bool is_part = strncasecmp(search->typed, word, shorter) == 0 ||
                   (typed < length && strcasecmp(search->typed, word + length - typed) == 0);
    bool is_near = shorter >= 3 &&
                   (is_part || distance <= (typed >= 5 && strncasecmp(search->typed, word, 2) == 0 ? 2 : 1));
    if (is_near && (!search->nearest || distance < search->distance)) {
        search->nearest = word;
        search->distance = distance;
    }
    return strcasecmp(search->typed, word) == 0;
}
