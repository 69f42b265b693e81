#pragma once
#include "base/types.h"

/* The most unknowns that a node of multigrid has, on any level, and so the most modes. */
enum { SP_LARGEST_BLOCK = 8 };
