#include "apps/plot/axes.h"

#include <math.h>

enum { TICK = 5 };

static const sp_font LEFT_OF = {13, SP_INK, 1, SP_LEFT_MARGIN - 2 * TICK}, UNDER = {13, SP_INK, 0.5, 0};

void sp_draw_frame(sp_canvas *canvas, sp_box box)
{
    sp_canvas_fill(canvas, (sp_box){box.x - 2, box.y - 2, box.width + 4, box.height + 4}, SP_FAINT_INK);
    sp_canvas_fill(canvas, (sp_box){box.x - 1, box.y - 1, box.width + 2, box.height + 2}, 0xFFFFFF);
}

void sp_draw_tick(sp_canvas *canvas, sp_box box, int side, double along, const char *label)
{
    double x = side ? floor(box.x + along * box.width) : box.x - 2 - TICK;
    double y = side ? box.y + box.height + 2 : floor(box.y + along * box.height);
    sp_canvas_fill(canvas, (sp_box){x, y, side ? 1 : TICK, side ? TICK : 1}, SP_FAINT_INK);
    sp_canvas_text(canvas, side ? (sp_point){x, y + 20} : (sp_point){x - 4, y + 5}, side ? UNDER : LEFT_OF,
                   label);
}

void sp_draw_grid_line(sp_canvas *canvas, sp_box box, int side, double along, const char *label)
{
    sp_box line = side ? (sp_box){floor(box.x + along * box.width), box.y, 1, box.height}
                       : (sp_box){box.x, floor(box.y + along * box.height), box.width, 1};
    sp_canvas_fill(canvas, line, SP_GRID_INK);
    sp_draw_tick(canvas, box, side, along, label);
}

void sp_draw_axis_title(sp_canvas *canvas, sp_box box, const char *title)
{
    sp_canvas_text(canvas, (sp_point){box.x + box.width / 2, box.y + box.height + 44}, UNDER, title);
}
