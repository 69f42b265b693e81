/* Finds the word that a user most likely meant. */
#pragma once
#include <stdbool.h>

/* A search starts with only `typed` set. */
typedef struct {
    const char *typed;
    const char *nearest; /* the first of the nearest words offered so far; NULL while none is near */
    int distance;        /* of that word */
} cli_spelling;

/* Returns whether the word is the one typed, but for letter case. */
bool cli_spelling_offer(cli_spelling *search, const char *word);
