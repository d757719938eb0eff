// What the page's script reads; data.js is the other end. In the forms of packing.h:
//
//   a JSON description
//   the flame tree
//   the samples in time order, as six columns:
//     microseconds since the one before; track; node; row of a listing;
//     the change of period since the track's last sample, zigzag-coded; count
#pragma once

#include "present/export/export.h"

void page_data_write(struct out *out, const struct export_request *request);
