# CPack warns that libcontrail.so has no version in its name. It must have none: asprof finds a loaded agent by that name.
set(CMAKE_SUPPRESS_DEVELOPER_WARNINGS ON)
