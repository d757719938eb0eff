#include "present/browser/browser.h"

#include "capture/live/live.h"
#include "present/browser/actions.h"
#include "present/browser/code_view.h"
#include "present/browser/overview.h"

// Runs under every dialog too, so that a live profile keeps up while the user lingers there.
static bool follow_live(void *context)
{
	struct browser *browser = context;
	bool changed = live_advance(browser->live, false) != LIVE_UNCHANGED;

	if (changed)
		browser_rebuild(browser);
	return changed;
}

static struct error *start(struct browser *browser, const struct profile *profile,
			   const struct browser_options *options)
{
	*browser = (struct browser){ .profile = profile,
				     .live = options->live,
				     .filter = options->filter,
				     .format = options->format,
				     .listing = options->listing,
				     .view = view_create(profile, &options->filter) };
	browser->format.color = false;
	browser->format.separator = NULL;
	browser->event = view_main_event(browser->view);
	return screen_open(&browser->screen);
}

static void follow_keys(struct browser *browser)
{
	do
		overview_compose(browser);
	while (actions_press(browser, pane_interact(&browser->pane, browser->screen)));
}

struct error *browser_run(const struct profile *profile, const struct browser_options *options)
{
	AUTO(browser_clear) struct browser browser = { 0 };
	struct error *err = start(&browser, profile, options);

	if (err)
		return err;
	if (browser.live)
		screen_set_ticker(browser.screen, follow_live, &browser);
	browser_rebuild(&browser);
	follow_keys(&browser);
	return NULL;
}

struct error *browser_annotate(const struct profile *profile, const struct browser_options *options,
			       uint32_t event, uint32_t frame)
{
	AUTO(browser_clear) struct browser browser = { 0 };
	AUTO(subject_clear) struct zoom_subject subject = subject_of_frame(profile, frame);
	struct error *err = start(&browser, profile, options);

	if (err)
		return err;
	browser.event = event;
	browser_rebuild(&browser);
	code_view_run(&browser, &subject);
	follow_keys(&browser);
	return NULL;
}
