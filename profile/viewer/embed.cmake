# Joins page.html, page.css and MODULES, and writes the result to OUTPUT as C.
#
# A page that is opened from a file cannot import, so the modules become one: they share a scope, and their
# top-level names must differ.
cmake_minimum_required(VERSION 3.21)

foreach(module IN LISTS MODULES)
    file(READ ${module} text)
    string(APPEND SCRIPT "\n${text}")
endforeach()
string(REGEX REPLACE "\nimport [^;]*;" "" SCRIPT "${SCRIPT}")
string(REPLACE "\nexport " "\n" SCRIPT "${SCRIPT}")
file(READ page.css STYLE)
file(READ page.html page)
string(CONFIGURE "${page}" page @ONLY)

string(HEX "${page}" bytes)
string(REPEAT "." 64 line)
string(REGEX REPLACE "${line}" "\\0\n" bytes "${bytes}")
string(REGEX REPLACE "[0-9a-f][0-9a-f]" "0x\\0," bytes "${bytes}")
file(WRITE ${OUTPUT} "const unsigned char viewer_page[] = {\n${bytes}0};\n")
