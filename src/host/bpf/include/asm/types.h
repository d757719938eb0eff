// BPF has no architecture's headers, and needs of them only the fixed-width types.
#pragma once

#include <asm-generic/int-ll64.h>
