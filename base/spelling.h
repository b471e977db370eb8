// Finds the known word that a user probably meant.
#pragma once

// Insertions, deletions, replacements and swaps of neighbours between two words, ignoring case.
// Only the first 64 bytes of each count.
unsigned spelling_distance(const char *typed, const char *known);
