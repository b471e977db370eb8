// For the callbacks of qsort and bsearch.
#pragma once

// -1, 0 or 1, for numbers of any type.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
