// A format is a little program that comes with the recording, and libtraceevent trusts both it and
// the data: either can crash it. So a child process does the formatting, under limits, and writes
// one string for each distinct record. If it dies, only the texts that it had not yet written are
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
#include "base/text.h"
#include "binary/binary.h"
#include "perfdata/spool.h"
#include "perfdata/tracing_data.h"

enum {
	BASE_SECONDS = 2,
	SAMPLES_PER_SECOND = 10000, // A hundredth of the usual speed.
	TEXT_MAX_SIZE = 1 << 16,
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
	fprintf(out, "%c%s%c", FORMATTED, clean, 0);
}

static _Noreturn void format_all(int fd, const struct profile *profile,
				 const struct payloads *payloads)
{
	rlim_t seconds = BASE_SECONDS + payloads->distinct.count / SAMPLES_PER_SECOND;
	FILE *out = fdopen(fd, "w");
	struct trace_seq text;

	setrlimit(RLIMIT_CPU, &(struct rlimit){ seconds, seconds });
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	close(STDOUT_FILENO); // The library's last words are not ours.
	close(STDERR_FILENO);

	struct tep_handle *tep = load_formats(profile);
	trace_seq_init(&text);
	vec_for_each(payload, &payloads->distinct)
		format_payload(out, tep, &text, payload);
	_exit(fflush(out) != 0);
}

static void index_texts(const struct payloads *payloads, size_t sample_count,
			struct tracepoint_texts *texts)
{
	struct cursor cursor = cursor_of_bytes(texts->storage);
	g_autofree const char **by_id = g_new0(const char *, payloads->distinct.count);
	const char *text;

	for (size_t id = 0; id < payloads->distinct.count && cursor_string(&cursor, &text); id++)
		by_id[id] = *text == FORMATTED ? text + 1 : NULL;
	texts->by_sample = g_new0(const char *, sample_count);
	for (size_t i = 0; i < sample_count; i++) {
		if (payloads->ids[i] == INDEX_ABSENT)
			continue;
		texts->by_sample[i] = by_id[payloads->ids[i]];
		texts->failures += !texts->by_sample[i];
	}
}

struct error *tracepoint_texts_make(const struct view *view, const struct record_stream *stream,
				    size_t sample_count, struct tracepoint_texts *ret)
{
	AUTO(payloads_clear) struct payloads payloads = intern_payloads(view, stream, sample_count);
	AUTO(closep) int fd = memfd_create("tracepoints", MFD_CLOEXEC);
	pid_t child = fd < 0 ? -1 : fork();

	if (child == 0)
		format_all(fd, view->profile, &payloads);
	if (child < 0)
		return error_advise(
			error_os(errno, "cannot start a process to format the tracepoints"),
			"leave their fields out with -F -trace");
	TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	struct error *err = map_file(fd, "the tracepoints' texts", &ret->storage);

	if (!err)
		index_texts(&payloads, sample_count, ret);
	return err;
}

void tracepoint_texts_clear(struct tracepoint_texts *texts)
{
	g_free((void *)texts->by_sample);
	g_bytes_unref(texts->storage);
}
