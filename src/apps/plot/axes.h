/* Frames and ticks, and the inks that all pictures share. */
#pragma once
#include "apps/plot/canvas.h"

enum { SP_LEFT_MARGIN = 90 }; /* pixels that the labels of a left axis may take */
enum { SP_INK = 0x202020, SP_FAINT_INK = 0x606060, SP_GRID_INK = 0xE0E0E0 };

void sp_draw_frame(sp_canvas *canvas, sp_box box);

/* Side 0 is the left one and side 1 the bottom. `along` is a share of the side, from the top or the left. */
void sp_draw_tick(sp_canvas *canvas, sp_box box, int side, double along, const char *label);

/* The same with a line across the box. */
void sp_draw_grid_line(sp_canvas *canvas, sp_box box, int side, double along, const char *label);

void sp_draw_axis_title(sp_canvas *canvas, sp_box box, const char *title); /* under the bottom one */
