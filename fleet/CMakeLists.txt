contrail_room(fleet backend.c identity.c pairs.c spool.c USES base)
