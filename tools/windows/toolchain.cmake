set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_C_COMPILER ${CMAKE_CURRENT_LIST_DIR}/cc)
set(CMAKE_CXX_COMPILER ${CMAKE_CURRENT_LIST_DIR}/c++)
set(CMAKE_RC_COMPILER x86_64-w64-mingw32-windres)
# Nothing of the Linux system may be found.
set(CMAKE_FIND_ROOT_PATH $ENV{PREFIX})
foreach(kind LIBRARY INCLUDE PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
# libarchive runs one program to learn whether major() is in a header that Windows lacks.
set(CMAKE_CROSSCOMPILING_EMULATOR /bin/false)
