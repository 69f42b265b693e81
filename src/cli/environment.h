/* The variables that OpenBLAS and the CUDA driver read as they start. They are set only
 * while the process has one thread, as setenv is not safe beside another thread's getenv. */
#pragma once
#include "base/status.h"

/* Keeps OpenBLAS from starting threads, and chooses its kernel unless the user has. This overwrites
 * OMP_NUM_THREADS, which OpenMP itself has read before main. SP_NOMEM is the only failure. */
sp_status cli_set_environment(void);
