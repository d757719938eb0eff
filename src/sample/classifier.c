#include "sample/classifier.h"

#include "base/index.h"
#include "binary/binary.h"
#include "sample/trace_context.h"
#include "sample/wait.h"

struct known_address {
	struct code_key {
		struct binary *binary;
		uint64_t address;
	} key;
	struct kernel_frame frame;
};

struct classifier {
	const struct recording *recording;
	struct trace_contexts *trace_contexts;
	SET(struct known_address) known;
	VEC(struct kernel_frame) frames;
};

struct classifier *classifier_create(const struct recording *recording)
{
	struct classifier *classifier = g_new0(struct classifier, 1);

	classifier->recording = recording;
	classifier->trace_contexts = trace_contexts_create(recording);
	return classifier;
}

void classifier_destroy(struct classifier *classifier)
{
	if (!classifier)
		return;
	set_free(&classifier->known);
	trace_contexts_destroy(classifier->trace_contexts);
	vec_free(&classifier->frames);
	g_free(classifier);
}

static struct kernel_frame frame_at(struct classifier *classifier, const struct space *kernel,
				    uint64_t address)
{
	const struct mapping *mapping = space_find(kernel, address);

	if (!mapping)
		return (struct kernel_frame){ 0 };
	struct code_key key = { mapping->binary, address };
	size_t known_before = classifier->known.count;
	uint32_t id = set_intern(&classifier->known, &key);
	struct kernel_frame *frame = &classifier->known.items[id].frame;
	struct code_name name;

	if (id == known_before && binary_lookup(key.binary, address, 0, LOOKUP_FUNCTION, &name))
		*frame = (struct kernel_frame){ name.function, context_marker_of(name.function),
						wait_reason_in(name.function) };
	return *frame;
}

const struct kernel_frame *classifier_frames(struct classifier *classifier,
					     const struct space *kernel, const struct chain *chain,
					     size_t *ret_count)
{
	classifier->frames.count = 0;
	if (chain->leaf_in_kernel)
		vec_push(&classifier->frames, frame_at(classifier, kernel, chain->leaf));
	for (size_t i = 0; i < chain->kernel_count; i++)
		vec_push(&classifier->frames, frame_at(classifier, kernel, chain->kernel[i] - 1));
	*ret_count = classifier->frames.count;
	return classifier->frames.items;
}

struct execution classifier_classify(struct classifier *classifier, const struct space *kernel,
				     size_t event, const struct perf_sample *sample)
{
	const struct perf_event_attr *attr = &classifier->recording->events[event].attr;
	struct chain chain;

	chain_split(&classifier->recording->architecture, attr, sample, false, &chain);
	struct context_facts facts = context_facts_of(attr, sample, chain.leaf_in_kernel);

	trace_context_apply(classifier->trace_contexts, event, sample, &facts);
	size_t count;
	const struct kernel_frame *frames = classifier_frames(classifier, kernel, &chain, &count);

	return context_classify(facts, frames, count);
}
