/* Rough times to factor and solve, and the choice of back end that follows from them. These are pure
 * functions of their arguments. The tree need not be indexed. */
#pragma once
#include "analysis/system.h"

typedef struct {
    int threads;
    bool is_loop; /* the factors will take many sets of values */
    bool is_warm; /* and the GPU is running already */
} sp_machine;

typedef struct {
    double fp64_rate, fp32_rate; /* flop/s of a large factorization */
    double room;                 /* bytes that can be allocated */
} sp_card;

double sp_host_seconds(const sp_system *system, int threads);

/* With the streaming of factors that exceed the room, but without any set-up. Infinite if they cannot be
 * streamed either, or when out of memory. */
double sp_device_seconds(const sp_system *system, sp_card card);

/* The device memory with which nothing need be streamed. */
double sp_resident_bytes(const sp_system *system);

/* Whether the host takes so long that some GPU might make up for its set-up. */
bool sp_device_may_gain(const sp_system *system, sp_machine machine);

typedef enum {
    SP_HOST_IS_QUICKER,
    SP_DEVICE_IS_QUICKER,
    SP_DEVICE_IS_TOO_SMALL /* with more room it would be quicker */
} sp_choice;

sp_choice sp_choose_side(const sp_system *system, sp_machine machine, sp_card card);

/* The steps of GMRES on single-precision factors that take as long as double factors would, on a card or else
 * on the host. A usual number of threads is assumed, so that x does not depend on the true one. */
double sp_gmres_break_even(const sp_system *system, const sp_card *card);
