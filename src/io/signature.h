/* The binary formats, as their first bytes tell them. */
#pragma once
#include <stddef.h>

typedef enum { SP_NOT_BINARY, SP_NPY, SP_ZIP, SP_MAT, SP_PETSC } sp_signature;

sp_signature sp_signature_of(const char *bytes, size_t size);
