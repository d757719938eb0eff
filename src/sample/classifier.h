// Contexts one sample at a time, for a recorder that filters. It belongs to one thread.
#pragma once

#include "perfdata/recording.h"
#include "sample/chain.h"
#include "sample/context.h"
#include "tasks/space.h"

// The recording describes the events, and must outlive the classifier.
struct classifier *classifier_create(const struct recording *recording);
void classifier_destroy(struct classifier *classifier); // Accepts NULL.

// `kernel` is the kernel's space at the time of the sample. Each address is looked up once.
struct execution classifier_classify(struct classifier *classifier, const struct space *kernel,
				     size_t event, const struct perf_sample *sample);

// The sample's kernel frames, leaf first. They last until the next call.
const struct kernel_frame *classifier_frames(struct classifier *classifier,
					     const struct space *kernel, const struct chain *chain,
					     size_t *ret_count);
