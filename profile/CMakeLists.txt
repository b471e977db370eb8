contrail_room(profile pool.c USES jfr base)
