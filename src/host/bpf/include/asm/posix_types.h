// See types.h.
#pragma once
