contrail_room(profile
    classify.c facts.c kinds.c names.c pool.c profile.c ranking.c report.c rules.c view.c
    load/collapsed.c load/conditions.c load/contexts.c load/leaks.c load/loader.c load/native_frames.c
    load/sample_walk.c load/samples.c load/settings.c load/stacks.c load/survey.c load/threads.c
    formats/collapsed.c formats/dictionary.c formats/events.c formats/formats.c formats/labels.c
    formats/otlp.c formats/pprof.c formats/summary.c formats/text.c
    USES jfr base)
add_subdirectory(viewer)
