contrail_room(base arena.c block.c buffer.c error.c file.c hash.c id_map.c intern.c protobuf.c random.c spelling.c utf8.c)
target_sources(contrail_base PRIVATE loan.c output.c saved_text.c wildcard.c)
