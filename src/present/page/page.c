#include "present/page/page.h"

#include "present/export/encoding.h"
#include "present/page/assets.h"
#include "present/page/packing.h"
#include "present/page/page_data.h"
#include "present/report_text.h"

#define PLAIN_ROWS 30

void page_write(struct out *out, const struct page_parts *parts)
{
	out_text(
		out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		"script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>");
	out_markup(out, parts->title);
	out_printf(out, " - cleanperf</title>\n<style>\n%s</style>\n</head>\n<body>\n", page_style);
	out_text(out, "<noscript><p>The graphs need JavaScript.</p><pre>\n");
	out_markup(out, parts->plain_text);
	out_printf(out, "</pre></noscript>\n%s<script id=\"data\" type=\"text/plain\">",
		   parts->body);
	pack_finish(out, parts->data);
	out_printf(out, "</script>\n<script type=\"module\">\n%s%s</script>\n</body>\n</html>\n",
		   common_script, parts->script);
}

void export_page(struct out *out, const struct export_request *request)
{
	struct report_format format = { .most_rows = PLAIN_ROWS };
	AUTO(out_discard) struct out text = OUT_MEMORY;
	AUTO(out_discard) struct out data = OUT_MEMORY;

	error_free(sort_order_parse(NULL, PROFILE_SAMPLES, &format.order));
	report_text(&text, request->view, &format);
	out_char(&text, '\0');
	page_data_write(&data, request);
	page_write(out, &(struct page_parts){ request->title, text.data, page_body, page_script,
					      &data });
}
