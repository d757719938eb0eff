#pragma once

#include "perfdata/input.h"
#include "perfdata/recording.h"

// Reads all that lies outside the records, in a file or a pipe, and leaves the input at the first.
struct error *file_header_read(struct recording *recording, struct input *input);
