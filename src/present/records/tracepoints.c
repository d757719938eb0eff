// A format is a little program that comes with the recording, and libtraceevent trusts both it and
// the data: either can crash it. So child processes do the formatting, under limits, and write one
// string for each distinct record. If one dies, only the texts that it had not yet written are
// lost.
#include "present/records/tracepoints.h"

#include <errno.h>
#include <event-parse.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/io.h"
#include "base/parallel.h"
#include "base/text.h"
#include "binary/binary.h"
#include "perfdata/spool.h"
#include "perfdata/tracing_data.h"

enum {
	BASE_SECONDS = 2,
	SAMPLES_PER_SECOND = 10000, // A hundredth of the usual speed.
	TEXT_MAX_SIZE = 1 << 16,
	PAYLOADS_FOR_A_CHILD = 10000,
	FORMATTED = '+',
	FAILED = '-',
};

struct payload {
	const void *bytes;
	uint32_t size;
	int32_t cpu;
};

struct payloads {
	VEC(struct payload) distinct;
	struct index index;
	struct payload wanted;
	uint32_t *ids; // By sample; INDEX_ABSENT for one that is no tracepoint's.
};

static const struct perf_event_attr *tracepoint_of(const struct view *view, size_t index)
{
	const struct profile *profile = view->profile;
	struct view_entry entry;

	if (!view_entry(view, profile->samples.items[index].entry, &entry))
		return NULL;

	const struct perf_event_attr *attr = profile->events[entry.event].attr;
	return attr->type == PERF_TYPE_TRACEPOINT && attr->sample_type & PERF_SAMPLE_RAW ? attr :
											   NULL;
}

static inline bool is_wanted_payload(const void *key, uint32_t id)
{
	const struct payloads *payloads = key;
	const struct payload *known = &payloads->distinct.items[id], *wanted = &payloads->wanted;

	return known->size == wanted->size && known->cpu == wanted->cpu &&
	       (!known->size || !memcmp(known->bytes, wanted->bytes, known->size));
}

static struct payloads intern_payloads(const struct view *view, const struct record_stream *stream,
				       size_t sample_count)
{
	const struct profile *profile = view->profile;
	struct payloads payloads = { .ids = g_new(uint32_t, sample_count) };

	for (size_t i = 0; i < sample_count; i++) {

		struct perf_sample sample;

		payloads.ids[i] = INDEX_ABSENT;
		if (!tracepoint_of(view, i))
			continue;
		const struct perf_event_header *record =
			record_stream_at(stream, profile->samples.items[i].position);

		sample_decode(&recording_event_of(profile->recording, record)->attr, record,
			      &sample);
		payloads.wanted = (struct payload){ sample.raw, sample.raw_size, sample.cpu };
		payloads.ids[i] =
			index_intern(&payloads.index, index_hash(sample.raw, sample.raw_size),
				     is_wanted_payload, &payloads);
		if (payloads.ids[i] == payloads.distinct.count)
			vec_push(&payloads.distinct, payloads.wanted);
	}
	index_free(&payloads.index);
	return payloads;
}

static void payloads_clear(struct payloads *payloads)
{
	vec_free(&payloads->distinct);
	g_free(payloads->ids);
}

// For "%pS" in a format.
static char *name_kernel_function(void *kernel, unsigned long long *address, char **module)
{
	struct code_name name;

	if (!binary_lookup(kernel, *address, 0, LOOKUP_FUNCTION, &name))
		return NULL;
	*address = name.start;
	*module = NULL;
	return (char *)name.function;
}

static struct tep_handle *load_formats(const struct profile *profile)
{
	struct tep_handle *tep = tep_alloc();
	struct tracing_data tracing;

	tep_set_loglevel(TEP_LOG_NONE);
	tracing_data_read(&profile->recording->features,
			  &tracing); // A part is better than nothing.
	tep_set_long_size(tep, (int)tracing.long_size);
	for (size_t i = 0; i < tracing.formats.count; i++) {
		const struct tracing_text *format = &tracing.formats.items[i];
		tep_parse_event(tep, format->text, format->size, format->system);
	}
	if (tracing.strings.size) {
		g_autofree char *strings = g_strndup(tracing.strings.text, tracing.strings.size);
		tep_parse_printk_formats(tep, strings);
	}
	vec_for_each(dso, &profile->dsos)
		if (dso->binary && binary_kind(dso->binary) == BINARY_KERNEL)
			tep_set_function_resolver(tep, name_kernel_function, dso->binary);
	tracing_data_clear(&tracing);
	return tep;
}

static void format_payload(FILE *out, struct tep_handle *tep, struct trace_seq *text,
			   const struct payload *payload)
{
	struct tep_record raw = { .data = (void *)payload->bytes,
				  .size = (int)payload->size,
				  .cpu = payload->cpu };

	if (payload->size < sizeof(uint64_t) || !tep_find_event_by_record(tep, &raw)) {
		fprintf(out, "%c%c", FAILED, 0);
		return;
	}
	trace_seq_reset(text);
	tep_print_event(tep, text, &raw, "%s", TEP_PRINT_INFO);
	text->len = MIN(text->len, TEXT_MAX_SIZE);
	trace_seq_terminate(text);

	g_autofree char *clean = text_clean(text->buffer);
	putc_unlocked(FORMATTED, out);
	fwrite_unlocked(clean, 1, strlen(clean) + 1, out);
}

// A child process, and its share of the distinct payloads.
struct formatter {
	pid_t child;
	int fd;
	size_t first, end;
};

static _Noreturn void format_share(const struct formatter *formatter, const struct profile *profile,
				   const struct payloads *payloads)
{
	rlim_t seconds = BASE_SECONDS + (formatter->end - formatter->first) / SAMPLES_PER_SECOND;
	FILE *out = fdopen(formatter->fd, "w");
	struct trace_seq text;

	setrlimit(RLIMIT_CPU, &(struct rlimit){ seconds, seconds });
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	close(STDOUT_FILENO); // The library's last words are not ours.
	close(STDERR_FILENO);

	struct tep_handle *tep = load_formats(profile);
	trace_seq_init(&text);
	for (size_t id = formatter->first; id < formatter->end; id++)
		format_payload(out, tep, &text, &payloads->distinct.items[id]);
	_exit(fflush(out) != 0);
}

static struct error *start_formatter(struct formatter *formatter, const struct profile *profile,
				     const struct payloads *payloads)
{
	formatter->fd = memfd_create("tracepoints", MFD_CLOEXEC);
	formatter->child = formatter->fd < 0 ? -1 : fork();
	if (formatter->child == 0)
		format_share(formatter, profile, payloads);
	if (formatter->child > 0)
		return NULL;
	struct error *err = error_os(errno, "cannot start a process to format the tracepoints");

	closep(&formatter->fd);
	return error_advise(err, "leave their fields out with -F -trace");
}

// Texts that cannot be had count as failures.
static void finish_formatter(const struct formatter *formatter, const char **by_id,
			     GPtrArray *storage)
{
	GBytes *bytes = NULL;
	const char *text;

	TEMP_FAILURE_RETRY(waitpid(formatter->child, NULL, 0));
	error_free(map_file(formatter->fd, "the texts", &bytes));
	close(formatter->fd);
	if (!bytes)
		return;
	struct cursor cursor = cursor_of_bytes(bytes);

	g_ptr_array_add(storage, bytes);
	for (size_t id = formatter->first; id < formatter->end && cursor_string(&cursor, &text);
	     id++)
		by_id[id] = *text == FORMATTED ? text + 1 : NULL;
}

struct error *tracepoint_texts_make(const struct view *view, const struct record_stream *stream,
				    size_t sample_count, struct tracepoint_texts *ret)
{
	AUTO(payloads_clear) struct payloads payloads = intern_payloads(view, stream, sample_count);
	size_t count = payloads.distinct.count, started = 0;
	size_t wanted = MIN((count + PAYLOADS_FOR_A_CHILD - 1) / PAYLOADS_FOR_A_CHILD,
			    parallel_thread_count(view->profile->options.threads));
	g_autofree const char **by_id = g_new0(const char *, count + 1);
	struct formatter formatters[PARALLEL_MOST_THREADS];
	struct error *err = NULL;

	for (; started < wanted; started++) {
		formatters[started] = (struct formatter){ .first = count * started / wanted,
							  .end = count * (started + 1) / wanted };
		if ((err = start_formatter(&formatters[started], view->profile, &payloads)))
			break;
	}
	ret->storage = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	for (size_t i = 0; i < started; i++)
		finish_formatter(&formatters[i], by_id, ret->storage);
	ret->by_sample = g_new0(const char *, sample_count);
	for (size_t i = 0; i < sample_count; i++) {
		if (payloads.ids[i] == INDEX_ABSENT)
			continue;
		ret->by_sample[i] = by_id[payloads.ids[i]];
		ret->failures += !ret->by_sample[i];
	}
	return err;
}

void tracepoint_texts_clear(struct tracepoint_texts *texts)
{
	g_free((void *)texts->by_sample);
	g_clear_pointer(&texts->storage, g_ptr_array_unref);
}
