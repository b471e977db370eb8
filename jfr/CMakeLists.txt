contrail_room(jfr labels_snapshot.c USES base)
add_subdirectory(reader)
