/* A white picture to draw on, in pixels from its top left corner. A failure while drawing is kept, and
 * sp_canvas_write reports it. */
#pragma once
#include <stdint.h>

#include "io/output.h"

typedef struct sp_canvas sp_canvas;
typedef uint32_t sp_colour; /* 0xRRGGBB */

typedef struct {
    double x, y;
} sp_point;

typedef struct {
    double x, y, width, height;
} sp_box;

typedef struct {
    double size;
    sp_colour colour;
    double anchor; /* the share of the text that lies left of the point */
    double room;   /* a wider text is set smaller; 0 for no limit */
} sp_font;

typedef struct {
    double width;
    sp_colour colour;
    double dash; /* the length of one; 0 for a solid line */
} sp_pen;

/* Must succeed before a canvas is made. SP_SYSTEM_ERROR if Cairo is not installed. */
sp_status sp_canvas_load(sp_error *error);

sp_canvas *sp_canvas_create(int width, int height); /* NULL when out of memory */
void sp_canvas_free(sp_canvas *canvas);             /* accepts NULL */

void sp_canvas_fill(sp_canvas *canvas, sp_box box, sp_colour colour);
void sp_canvas_line(sp_canvas *canvas, const sp_point *points, int count, sp_pen style);

/* The text must be UTF-8, without noncharacters such as U+FFFE. The point is on its baseline. */
void sp_canvas_text(sp_canvas *canvas, sp_point at, sp_font font, const char *text);

/* As PNG. The caller commits the output. */
sp_status sp_canvas_write(const sp_canvas *canvas, sp_output *output, sp_error *error);
