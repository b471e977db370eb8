// A default spool's name changes with the credentials, so each change leaves a spool that no sender will
// read.
#pragma once

// If `spool` is a default one, deletes this user's others beside it that have not changed for a week.
void remove_abandoned_spools(const char *spool);
