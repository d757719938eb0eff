#include "events/syntax.h"

#include "events/dynamic/probe_spec.h"

#define MODIFIER_LETTERS "ukhGHIpPSDeWbR"
#define BREAKPOINT_PREFIX "mem:"

bool event_number_parse(const char *text, uint64_t *ret)
{
	bool is_hex = g_ascii_strncasecmp(text, "0x", 2) == 0;
	guint64 number;
	if (!g_ascii_string_to_unsigned(is_hex ? text + 2 : text, is_hex ? 16 : 10, 0, UINT64_MAX,
					&number, NULL))
		return false;
	*ret = number;
	return true;
}

static bool *modifier_flag(struct modifiers *modifiers, char letter)
{
	const struct {
		char letter;
		bool *flag;
	} flags[] = {
		{ 'u', &modifiers->user },	  { 'k', &modifiers->kernel },
		{ 'h', &modifiers->hypervisor },  { 'G', &modifiers->guest },
		{ 'H', &modifiers->host },	  { 'I', &modifiers->non_idle },
		{ 'P', &modifiers->max_precise }, { 'S', &modifiers->sample_read },
		{ 'D', &modifiers->pinned },	  { 'e', &modifiers->exclusive },
		{ 'W', &modifiers->weak },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
		if (flags[i].letter == letter)
			return flags[i].flag;
	}
	return NULL;
}

struct error *modifiers_add(struct modifiers *modifiers, const char *letters)
{
	for (const char *letter = letters; *letter; letter++) {
		bool *flag = modifier_flag(modifiers, *letter);
		if (flag)
			*flag = true;
		else if (*letter == 'p')
			modifiers->precise++;
		else if (strchr(MODIFIER_LETTERS, *letter))
			return error_advise(
				error_new("perf's modifier '%c' is not supported", *letter),
				"leave it out");
		else
			return error_advise(
				error_new("'%s' is not a list of modifiers", letters),
				"the modifiers are u, k, h, G, H, I, p, P, S, D, e and W");
	}
	if (modifiers->precise > 3)
		return error_advise(error_new("there is no precision above ppp"),
				    "use :P for the highest that the CPU has");
	return NULL;
}

// The first of `stops` that stands outside single quotes, or the end of the text.
static const char *find_unquoted(const char *text, const char *stops)
{
	for (bool quoted = false; *text && (quoted || !strchr(stops, *text)); text++)
		quoted ^= *text == '\'';
	return text;
}

static char *copy_trimmed(const char *start, const char *end)
{
	return g_strstrip(g_strndup(start, (size_t)(end - start)));
}

static void event_term_free(void *pointer)
{
	struct event_term *term = pointer;
	g_free(term->name);
	g_free(term->value);
	g_free(term);
}

static struct event_term *event_term_new(const char *start, const char *end)
{
	struct event_term *term = g_new0(struct event_term, 1);
	const char *equals = memchr(start, '=', (size_t)(end - start));
	term->name = copy_trimmed(start, equals ? equals : end);
	if (equals) {
		g_autofree char *value = copy_trimmed(equals + 1, end);
		size_t length = strlen(value);
		bool quoted = length >= 2 && value[0] == '\'' && value[length - 1] == '\'';
		term->value = quoted ? g_strndup(value + 1, length - 2) : g_strdup(value);
	}
	return term;
}

struct error *event_terms_parse(const char *text, GPtrArray **ret)
{
	g_autoptr(GPtrArray) terms = g_ptr_array_new_with_free_func(event_term_free);
	for (const char *start = text; *start;) {
		const char *end = find_unquoted(start, ",");
		struct event_term *term = event_term_new(start, end);
		g_ptr_array_add(terms, term);
		if (!*term->name || (term->value && !*term->value))
			return error_advise(error_new("a term of '%s' is incomplete", text),
					    "write each as name or name=value");
		start = *end ? end + 1 : end;
	}
	*ret = g_steal_pointer(&terms);
	return NULL;
}

static void event_syntax_free(void *pointer)
{
	struct event_syntax *event = pointer;
	g_free(event->text);
	g_free(event->head);
	g_free(event->modifier_text);
	g_free(event->group_name);
	if (event->terms)
		g_ptr_array_unref(event->terms);
	g_free(event);
}

// Where the head ends. The slashes of mem:ADDRESS/LENGTH and of a probe's path open no terms.
static const char *find_head_end(const char *start)
{
	const char *end = find_unquoted(start, probe_is_named(start) ? ",{}" : "/,{}");
	if (g_str_has_prefix(start, BREAKPOINT_PREFIX) && *end == '/' && g_ascii_isdigit(end[1]))
		return find_unquoted(end + 1, "/,{}");
	return end;
}

// Colons also join the parts of tracepoint, breakpoint and libpfm4 names, so only a last part
// made of modifier letters is taken for modifiers.
static char *cut_modifiers(char *head)
{
	char *colon = strrchr(head, ':');
	g_auto(GStrv) parts = g_strsplit(head, ":", -1);
	bool is_function = probe_is_named(head) &&
			   (g_strv_length(parts) <= probe_form_of(probe_kind_of(head)).parts ||
			    colon[-1] == ':');
	if (!colon || is_function || colon[1 + strspn(colon + 1, MODIFIER_LETTERS)] != '\0')
		return g_strdup("");
	*colon = '\0';
	return g_strdup(colon + 1);
}

static struct error *parse_terms_and_modifiers(const char **position, struct event_syntax *event)
{
	const char *start = *position + 1, *close = find_unquoted(start, "/");
	if (!*close)
		return error_advise(
			error_new("the terms after '%s/' have no closing slash", event->head),
			"write them as in cpu/event=0x3c,umask=0/");
	*position = find_unquoted(close + 1, ",{}");
	event->modifier_text = copy_trimmed(close + 1 + (close[1] == ':'), *position);
	g_autofree char *terms = copy_trimmed(start, close);
	return event_terms_parse(terms, &event->terms);
}

static struct error *parse_event(const char **position, GPtrArray *events)
{
	struct event_syntax *event = g_new0(struct event_syntax, 1);
	g_ptr_array_add(events, event);
	const char *start = *position + strspn(*position, " \t\r\n");
	*position = find_head_end(start);
	event->head = copy_trimmed(start, *position);
	if (**position == '/') {
		struct error *error = parse_terms_and_modifiers(position, event);
		if (error)
			return error;
	} else {
		event->modifier_text = cut_modifiers(event->head);
	}
	event->text = copy_trimmed(start, *position);
	if (**position == '{')
		return error_advise(error_new("a group starts inside an event or another group"),
				    "write groups side by side, as in {a,b},{c,d}");
	if (!*event->head)
		return error_advise(error_new("an event's name is missing"),
				    "put one comma between events; 'cleanperf list' names them");
	return modifiers_add(&event->modifiers, event->modifier_text);
}

static struct error *parse_group(const char **position, unsigned int group, GPtrArray *events)
{
	const char *open = strchr(*position, '{');
	g_autofree char *name = copy_trimmed(*position, open);
	guint first = events->len;
	struct error *error = NULL;
	*position = open;
	do {
		++*position;
		if ((error = parse_event(position, events)))
			return error;
	} while (**position == ',');
	if (**position != '}')
		return error_advise(error_new("a group has no closing brace"),
				    "write it as '{a,b}', in quotes for the shell");

	const char *after = *position + 1;
	*position = after + strcspn(after, ",");
	g_autofree char *suffix = copy_trimmed(after, *position);
	if (*suffix && *suffix != ':')
		return error_advise(error_new("'%s' follows a group", suffix),
				    "put a colon before a group's modifiers, as in '{a,b}:u'");
	for (guint i = first; i < events->len && !error; i++) {
		struct event_syntax *event = events->pdata[i];
		event->group = group;
		event->group_name = *name ? g_strdup(name) : NULL;
		error = modifiers_add(&event->modifiers, *suffix ? suffix + 1 : "");
	}
	return error;
}

struct error *event_list_parse(const char *list, GPtrArray **ret)
{
	g_autoptr(GPtrArray) events = g_ptr_array_new_with_free_func(event_syntax_free);
	const char *position = list;
	unsigned int groups = 0;
	do {
		bool is_group = position[strcspn(position, "{,/:")] == '{';
		struct error *error = is_group ? parse_group(&position, ++groups, events) :
						 parse_event(&position, events);
		if (!error && *position == '}')
			error = error_advise(error_new("a closing brace has no opening one"),
					     "write a group as '{a,b}', in quotes for the shell");
		if (error)
			return error_wrap(error, "cannot read the events '%s'", list);
	} while (*position++);
	*ret = g_steal_pointer(&events);
	return NULL;
}
