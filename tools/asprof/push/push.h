// asprof push: sends recordings to an OpenTelemetry Collector or to Pyroscope. docs/fleet.md is its manual.
#pragma once

// Takes the words after "push", and returns the exit code.
int push_main(char **arguments);
