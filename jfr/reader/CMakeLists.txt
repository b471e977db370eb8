target_sources(contrail_jfr PRIVATE chunk.c metadata.c record.c repair.c repeats.c snapshot.c)
