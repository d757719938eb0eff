#include "binary/stored/stored.h"

// How many places come no later than (offset, moment).
static size_t count_up_to(const struct stored_binary *binary, uint64_t offset, uint64_t moment)
{
	size_t low = 0;

	for (size_t high = binary->places.count; low < high;) {
		size_t middle = low + (high - low) / 2;
		const struct stored_place *place = &binary->places.items[middle];

		if ((COMPARE(place->offset, offset) ?: COMPARE(place->moment, moment)) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void take_function(const struct stored_place *place, uint64_t offset,
			  struct symbol_match *ret)
{
	symbol_match_reset(ret, place->address - place->offset + offset);
	ret->name = place->name;
	ret->start = place->size ? place->start : 0;
	ret->size = place->size;
}

bool stored_find(const struct stored_binary *binary, uint64_t offset, uint64_t moment,
		 struct symbol_match *ret)
{
	size_t count = count_up_to(binary, offset, moment);
	const struct stored_place *place = count ? &binary->places.items[count - 1] : NULL;

	if (!place || place->offset != offset || place->moment != moment)
		return false;
	take_function(place, offset, ret);
	for (; ret->frame_count < place->frame_count; ret->frame_count++)
		ret->frames[ret->frame_count] =
			binary->frames.items[place->first_frame + ret->frame_count];
	return true;
}

void stored_find_function(const struct stored_binary *binary, uint64_t offset,
			  struct symbol_match *ret)
{
	size_t count = count_up_to(binary, offset, 0);

	for (size_t i = count ? count - 1 : 0; i <= count && i < binary->places.count; i++) {
		const struct stored_place *place = &binary->places.items[i];

		if (offset - place->start < place->size) {
			take_function(place, offset, ret);
			return;
		}
	}
}

uint64_t stored_moment(const struct stored_binary *binary, uint64_t offset, uint64_t time)
{
	size_t count = binary->varies ? count_up_to(binary, offset, time) : 0;

	// The latest up to that time, or else the first.
	for (size_t i = count ? count - 1 : 0; i <= count && i < binary->places.count; i++)
		if (binary->places.items[i].offset == offset)
			return binary->places.items[i].moment;
	return 0;
}
