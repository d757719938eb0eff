#include "present/export/flame_svg.h"

#include <math.h>

#include "base/text.h"
#include "present/export/encoding.h"
#include "present/export/palette.h"
#include "present/page/assets.h"
#include "present/page/packing.h"
#include "query/timeline/flame_tree.h"

// In pixels.
enum {
	IMAGE_WIDTH = 1200,
	MARGIN = 16,
	GRAPH_WIDTH = IMAGE_WIDTH - 2 * MARGIN,
	TITLE_HEIGHT = 66,
	HEADING_HEIGHT = 34,
	ROW_HEIGHT = 17,
	TEXT_INSET = 3,
	BASELINE = 12,
};
#define NARROWEST_FRAME 0.1
#define CHARACTER_WIDTH 6.63 // Of an 11 px monospaced font.
#define NOTE_COLUMNS ((int)(GRAPH_WIDTH / CHARACTER_WIDTH))
#define TITLE_COLUMNS 90

struct box {
	uint32_t node, depth;
	double x, width;
};

struct flame_layout {
	VEC(struct box) boxes;
	uint32_t rows;
	bool hides_frames;
};

static struct flame_layout lay_out(const struct call_tree *tree)
{
	const struct tree_node *nodes = tree->nodes.items;
	struct flame_layout layout = { 0 };
	VEC(double) next_x = { 0 }; // By depth.
	uint32_t node = TREE_ROOT, depth = 0;

	if (!nodes[TREE_ROOT].total.period)
		return layout;
	double scale = GRAPH_WIDTH / (double)nodes[TREE_ROOT].total.period;
	uint64_t least_period = (uint64_t)ceil(NARROWEST_FRAME / scale);

	do {
		vec_extend_to(&next_x, depth + 2);
		struct box box = { node, depth, next_x.items[depth],
				   (double)nodes[node].total.period * scale };
		bool visible = nodes[node].total.period >= least_period;

		next_x.items[depth] += box.width;
		next_x.items[depth + 1] = box.x;
		layout.hides_frames |= !visible;
		if (visible) {
			vec_push(&layout.boxes, box);
			layout.rows = MAX(layout.rows, depth + 1);
		}
		node = tree_walk_next(tree, node, visible, &depth);
	} while (node != TREE_ROOT);
	vec_free(&next_x);
	return layout;
}

// In hex, which every viewer reads. Saturation and lightness are in percent.
static void write_fill(struct out *out, double hue, double saturation, double lightness)
{
	double reach = saturation * MIN(lightness, 100 - lightness) / 100;
	unsigned int color = 0;

	for (int channel = 0; channel < 3; channel++) {
		double turn = fmod(24 - 4 * channel + hue / 30, 12);
		double level = lightness - reach * CLAMP(MIN(turn - 3, 9 - turn), -1, 1);

		color = color << 8 | (unsigned int)lround(level * 255 / 100);
	}
	out_printf(out, " fill=\"#%06x\"", color);
}

static void write_change_fill(struct out *out, double change)
{
	double strength = MIN(fabs(change), 1);

	write_fill(out, change > 0 ? 4 : 214, strength ? 60 + 30 * strength : 0,
		   89 - 27 * strength);
}

// The name shifts the tint a little, so that neighbours differ.
static void write_context_fill(struct out *out, enum context context, const char *name)
{
	uint32_t hash = index_hash(name, strlen(name));
	const struct tint *tint = &context_tints[context];

	write_fill(out, tint->hue + (int)(hash % 17) - 8, tint->saturation, 70 + hash / 17 % 10);
}

static void write_text(struct out *out, const char *class, double x, int y, const char *text)
{
	out_printf(out, "<text class=\"%s\" x=\"%.1f\" y=\"%d\">", class, x, y);
	out_markup(out, text);
	out_text(out, "</text>\n");
}

// With three decimals. printf's "%f" would take longer than all the rest of a frame.
static void write_length(struct out *out, const char *name, double pixels)
{
	long thousandths = lround(pixels * 1000);

	out_printf(out, " %s=\"%ld.%03ld\"", name, thousandths / 1000, thousandths % 1000);
}

static void write_frame(struct out *out, const struct flame_look *look, bool differential,
			const struct box *box, int y)
{
	int columns = (int)((box->width - 2 * TEXT_INSET) / CHARACTER_WIDTH);

	out_text(out, "<g><title>");
	out_markup(out, look->name);
	out_text(out, " (");
	out_markup(out, look->detail->str);
	out_text(out, ")</title><rect");
	write_length(out, "x", box->x);
	write_length(out, "width", box->width);
	out_printf(out, " y=\"%d\" height=\"%d\" rx=\"2\"", y, ROW_HEIGHT - 1);
	if (differential)
		write_change_fill(out, look->change);
	else
		write_context_fill(out, look->context, look->name);
	if (look->caption->len) {
		out_text(out, " data-caption=\"");
		out_markup(out, look->caption->str);
		out_char(out, '"');
	}
	// The length of the detail tells the script where the name ends.
	out_printf(out, " data-detail=\"%ld\"/>", g_utf8_strlen(look->detail->str, -1));
	if (columns > 2) {
		g_autofree char *whole = g_strconcat(look->caption->str, look->name, NULL);
		g_autofree char *fitted = text_fit(whole, columns);

		out_printf(out, "<text x=\"%.1f\" y=\"%d\">", box->x + TEXT_INSET, y + BASELINE);
		out_markup(out, fitted);
		out_text(out, "</text>");
	}
	out_text(out, "</g>\n");
}

// The image's height is known only at the end, so its body goes to memory first.
struct svg_sheet {
	const struct flame_image *image;
	struct out body;
	int y;
	unsigned int contexts; // Those that were drawn.
	bool hides_frames;
};

// The names, the tree, and each node's period.
static void write_data(struct out *out, const struct flame_graph *graph)
{
	const struct call_tree *tree = graph->tree;
	AUTO(out_discard) struct out data = OUT_MEMORY;
	AUTO(out_discard) struct out periods = OUT_MEMORY;
	json_t *names = json_array();
	uint32_t depth = 0;
	json_int_t count = 1;

	for (size_t i = 0; i < graph->name_count; i++)
		json_array_append_new(names, json_string(graph->names[i]));
	for (uint32_t id = TREE_ROOT; (id = tree_walk_next(tree, id, true, &depth)) != TREE_ROOT;
	     count++)
		out_leb128(&periods, tree->nodes.items[id].total.period);
	pack_json(&data, json_pack("{so sI sf}", "names", names, "nodeCount", count, "period",
				   (double)tree->nodes.items[TREE_ROOT].total.period));
	pack_tree(&data, tree, graph->name_count);
	out_bytes(&data, periods.data, periods.size);
	out_text(out, "<metadata>");
	pack_finish(out, &data);
	out_text(out, "</metadata>\n");
}

static void draw_graph(struct svg_sheet *sheet, const struct flame_graph *graph)
{
	struct flame_layout layout = lay_out(graph->tree);
	g_autoptr(GString) detail = g_string_new(NULL);
	g_autoptr(GString) caption = g_string_new(NULL);
	g_autofree char *heading = text_fit(graph->heading, NOTE_COLUMNS);

	write_text(&sheet->body, "heading", 0, sheet->y + BASELINE + 10, heading);
	sheet->y += HEADING_HEIGHT;
	out_text(&sheet->body, "<g class=\"graph\">\n");
	vec_for_each(box, &layout.boxes) {
		struct flame_look look = { "", g_string_truncate(caption, 0),
					   g_string_truncate(detail, 0), CONTEXT_COUNT };

		graph->describe(graph->context, box->node, &look);
		sheet->contexts |= CONTEXT_BIT(look.context);
		write_frame(&sheet->body, &look, sheet->image->differential, box,
			    sheet->y + (int)box->depth * ROW_HEIGHT);
	}
	sheet->y += (int)layout.rows * ROW_HEIGHT;
	write_data(&sheet->body, graph);
	out_text(&sheet->body, "</g>\n");
	sheet->hides_frames |= layout.hides_frames;
	vec_free(&layout.boxes);
}

static void draw_note(struct svg_sheet *sheet, const char *note)
{
	g_auto(GStrv) lines = text_wrap(note, NOTE_COLUMNS);

	for (char **line = lines; *line; line++) {
		sheet->y += ROW_HEIGHT;
		write_text(&sheet->body, "note", 0, sheet->y, *line);
	}
}

static void draw_legend(struct svg_sheet *sheet)
{
	const char *const changes[] = { "less", "unchanged", "more" };
	bool differential = sheet->image->differential;
	struct out *out = &sheet->body;
	double x = 0;

	for (int i = 0; i < (differential ? (int)ARRAY_LEN(changes) : CONTEXT_COUNT); i++) {
		const char *name = differential ? changes[i] : context_name(i);

		if (!differential && !(sheet->contexts & CONTEXT_BIT(i)))
			continue;
		out_printf(out, "<circle cx=\"%.1f\" cy=\"52\" r=\"5\"", x + 5);
		if (differential)
			write_change_fill(out, i - 1);
		else
			write_fill(out, context_tints[i].hue, context_tints[i].saturation, 66);
		out_text(out, "/>");
		write_text(out, "note", x + 15, 56, name);
		x += 32 + (double)strlen(name) * CHARACTER_WIDTH;
	}
}

void flame_svg_write(struct out *out, const struct flame_image *image)
{
	struct svg_sheet sheet = { image, OUT_MEMORY, TITLE_HEIGHT };
	g_autofree char *title = text_fit(image->title, TITLE_COLUMNS);

	write_text(&sheet.body, "title", 0, 32, title);
	for (size_t i = 0; i < image->graph_count; i++)
		draw_graph(&sheet, &image->graphs[i]);
	draw_legend(&sheet);
	sheet.y += ROW_HEIGHT / 2;
	for (const char *const *note = image->notes; note && *note; note++)
		draw_note(&sheet, *note);
	if (sheet.hides_frames)
		draw_note(&sheet, "Frames under a tenth of a pixel are not drawn; their samples "
				  "count in their callers' widths.");
	int height = sheet.y + MARGIN;

	out_printf(out,
		   "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		   "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
		   "viewBox=\"0 0 %d %d\">\n<style>\n%s</style>\n"
		   "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		   "<g id=\"sheet\" transform=\"translate(%d)\" data-width=\"%d\" "
		   "data-inset=\"%d\" data-baseline=\"%d\" data-character=\"%g\">\n",
		   IMAGE_WIDTH, height, IMAGE_WIDTH, height, image_style, MARGIN, GRAPH_WIDTH,
		   TEXT_INSET, BASELINE, CHARACTER_WIDTH);
	out_bytes(out, sheet.body.data, sheet.body.size);
	out_printf(out, "</g>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", image_script);
	out_discard(&sheet.body);
}
